#include "passes/strategy.h"

#include <yaml-cpp/yaml.h>

#include "support/text.h"

namespace npuc {
namespace {

struct BuiltIn {
  std::string_view name;
  std::string_view yaml;
};

constexpr BuiltIn kBuiltIns[] = {
#include "passes/strategies.inc"
};

StatusOr<Strategy> Parse(const BuiltIn& built_in, const SettingText& overrides) {
  const YAML::Node root = YAML::Load(std::string(built_in.yaml));
  Strategy strategy{.name = std::string(built_in.name)};
  NPUC_TRY(strategy.settings.Apply(root["attributes"].as<SettingText>()));
  NPUC_TRY(strategy.settings.Apply(overrides));
  for (const YAML::Node& name : root["passes"]) {
    const auto found = RegisteredPasses().find(name.Scalar());
    if (found == RegisteredPasses().end()) return Bug("unknown pass ", name.Scalar());
    strategy.steps.push_back({&found->second, strategy.settings});
  }
  return strategy;
}

}  // namespace

StatusOr<Strategy> LoadStrategy(const std::string& name, const SettingText& overrides) {
  std::vector<std::string> names;
  for (const BuiltIn& built_in : kBuiltIns) {
    if (built_in.name == name) return Parse(built_in, overrides);
    names.emplace_back(built_in.name);
  }
  return BadInput("unknown strategy '", name, "'", DidYouMean(name, names));
}

}  // namespace npuc

#include "passes/settings.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "support/text.h"

namespace npuc {
namespace {

struct Switch {
  std::string_view key;
  bool Settings::* field;
};

constexpr Switch kSwitches[] = {
    {"npu_jit", &Settings::npu_jit},
    {"gpu_jit", &Settings::gpu_jit},
    {"fuse_qkv", &Settings::fuse_qkv},
    {"prune_logits", &Settings::prune_logits},
};

std::optional<bool> ParseSwitch(std::string_view text) {
  const std::string word = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  if (word == "true" || word == "yes" || word == "on" || word == "y" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "n" || word == "0") return false;
  return std::nullopt;
}

}  // namespace

Status Settings::Apply(const SettingText& text) {
  for (const auto& [key, value] : text) {
    const auto* known = std::ranges::find(kSwitches, key, &Switch::key);
    if (known == std::end(kSwitches)) {
      std::vector<std::string> keys;
      for (const Switch& each : kSwitches) keys.emplace_back(each.key);
      return BadInput("unknown attribute '", key, "'", DidYouMean(key, keys));
    }
    const std::optional<bool> on = ParseSwitch(value);
    if (!on) return BadInput("attribute ", key, " must be true or false, not '", value, "'");
    this->*known->field = *on;
  }
  return OkStatus();
}

std::map<std::string, bool> Settings::ToMap() const {
  std::map<std::string, bool> map;
  for (const Switch& each : kSwitches) map.emplace(each.key, this->*each.field);
  return map;
}

}  // namespace npuc

// Each golden/NAME.onnxtxt names its passes in a "# passes:" line. What they report and the graph
// that they leave must equal NAME.golden. NPUC_UPDATE_GOLDENS=1 rewrites those files for review.
#include <absl/strings/str_split.h>

#include <fstream>

#include "frontends/source.h"
#include "ir/printer.h"
#include "passes/hooks.h"
#include "tests/testing/testing.h"

namespace npuc::testing {
namespace {

std::vector<Strategy::Step> StepsOf(std::string_view text) {
  constexpr std::string_view kMark = "# passes: ";
  text.remove_prefix(text.find(kMark) + kMark.size());
  std::vector<Strategy::Step> steps;
  for (const std::string_view name : absl::StrSplit(text.substr(0, text.find('\n')), ' ')) {
    steps.push_back({&RegisteredPasses().at(std::string(name)), {}});
  }
  return steps;
}

std::string Remarks(const PassResult& pass) {
  std::string out = StrCat("# ", pass.name, ": ", pass.replaced, " replaced");
  for (const auto& [name, count] : pass.subpasses) absl::StrAppend(&out, ", ", name, " ", count);
  for (const auto& [reason, nodes, layers] : pass.missed) {
    for (const std::string& node : nodes) {
      absl::StrAppend(&out, "\n#   missed ", node, ": ", reason);
    }
  }
  for (const std::string& note : pass.notes) absl::StrAppend(&out, "\n#   ", note);
  return out + "\n";
}

std::string RunCase(const std::string& text) {
  const auto folder = Must(TempFolder::Create());
  Source source = Must(OpenSource(WriteModel(text, *folder)));
  const Layers layers = AssignLayers(*source.model.graph);
  const NpuSupport support;
  WeightPlan weights("model.bin");
  Compilation compilation{source.model, layers, support, weights};
  VerifyHook verify;
  const std::array<PassHook*, 1> hooks = {&verify};
  const auto results = RunPasses(StepsOf(text), compilation, hooks);
  if (!results.ok()) return StrCat("# error: ", results.status().message(), "\n");

  std::string out;
  for (const PassResult& pass : *results) out += Remarks(pass);
  for (const std::string& warning : compilation.warnings) out += "# warning: " + warning + "\n";
  out += StrCat("opset ", source.model.opset(""), "\n", Print(*source.model.graph));

  for (const PassResult& again : Must(RunPasses(StepsOf(text), compilation, hooks))) {
    INFO("a second run of " << again.name);
    CHECK(again.replaced == 0);
  }
  return out;
}

TEST_CASE("passes give their golden graphs") {
  int cases = 0;
  for (const auto& entry : fs::directory_iterator(NPUC_GOLDEN_FOLDER)) {
    if (entry.path().extension() != ".onnxtxt") continue;
    INFO(entry.path().filename().string());
    const std::string actual = RunCase(Must(ReadFile(entry.path(), kMiB)));
    const fs::path golden = fs::path(entry.path()).replace_extension(".golden");
    if (std::getenv("NPUC_UPDATE_GOLDENS")) std::ofstream(golden) << actual;
    CHECK(actual == Must(ReadFile(golden, kMiB)));
    ++cases;
  }
  CHECK(cases > 0);
}

}  // namespace
}  // namespace npuc::testing

#include "targets/qnn/estimate.h"

#include <absl/container/linked_hash_set.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "ir/extract.h"
#include "ir/infer_types.h"
#include "ir/ops.h"
#include "manifests/manifest.h"
#include "support/child_job.h"
#include "support/system.h"
#include "targets/narrow_storage.h"
#include "targets/qnn/provider.h"
#include "targets/qnn/tiles.h"

namespace npuc::qnn {
namespace {

struct RelatedChip {
  const char* name;
  const char* soc_model;
};

RelatedChip RelatedTo(const Layout& layout) {
  return layout.chip == "x-elite" ? RelatedChip{"SA8255 (V73)", "52"}
                                  : RelatedChip{"SA8797 (V81)", "72"};
}

bool IsFolded(const Value& value) {
  return value.constant() ||
         (As<op::Cast>(value.producer()) && value.producer()->input(0)->constant());
}

Model ModelOfNodes(const Model& model, const std::set<std::string>& names) {
  const auto is_inside = [&](const Node* node) {
    return node && names.contains(node->name.substr(0, node->name.find(kTileInfix)));
  };
  absl::linked_hash_set<Value*> inputs;
  std::vector<Value*> outputs;
  for (const Node* node : model.graph->nodes()) {
    if (!is_inside(node)) continue;
    for (Value* input : node->inputs()) {
      if (input && !IsFolded(*input) && !is_inside(input->producer())) inputs.insert(input);
    }
    std::ranges::copy_if(node->outputs(), std::back_inserter(outputs), [&](const Value* output) {
      return output && !std::ranges::all_of(output->uses(), is_inside, &Use::node);
    });
  }
  return Extract(model, std::vector(inputs.begin(), inputs.end()), outputs);
}

// The provider lists each graph's events twice, each time after the same line on its finalization.
int64_t MicrosecondsIn(std::string_view csv) {
  int64_t total = 0;
  std::string_view graph;
  bool is_repeated = false;
  for (const std::string_view line : absl::StrSplit(csv, absl::ByAnyChar("\r\n"))) {
    const std::vector<std::string_view> fields = absl::StrSplit(line, ',');
    int64_t time = 0;
    if (fields.size() < 3 || !absl::SimpleAtoi(fields[2], &time)) continue;
    if (fields[1] == "FINALIZE") is_repeated = std::exchange(graph, line) == line;
    if (!is_repeated && fields.back() == "Simulated (Accelerator exec time us)") total += time;
  }
  return total;
}

StatusOr<Json> EstimateNodes(const Json& request) {
  const auto path = [&](const char* key) {
    return PathFromText(request.at(key).get<std::string>());
  };
  ABSL_ASSIGN_OR_RETURN(Model model, LoadBundledOnnx(path("file")));
  ABSL_RETURN_IF_ERROR(InferTypes(model));
  ABSL_ASSIGN_OR_RETURN(const auto scratch, TempFolder::Create());
  const fs::path csv = scratch->path() / "profile.csv";
  ProviderSetup provider{kProviderName, path("library"), request.at("options")};
  provider.options.insert({{"profiling_level", "basic"}, {"profiling_file_path", PathText(csv)}});
  const SessionSetup setup{
      .is_serial = true,
      .config = {{"ep.context_enable", "1"},
                 {"ep.context_file_path", PathText(scratch->path() / "layer.onnx")}},
      .provider = std::move(provider)};
  ABSL_RETURN_IF_ERROR(Session::Open(ModelOfNodes(model, request.at("nodes")), setup).status());
  ABSL_ASSIGN_OR_RETURN(const std::string text, ReadFile(csv, 64 * kMiB));
  return Json{{"microseconds", MicrosecondsIn(text)}};
}

const ChildJob kEstimateJob("qnn-estimate", EstimateNodes);

}  // namespace

std::string DescribeEstimate(const fs::path& library, const fs::path& folder, const Layout& layout,
                             std::span<const Stage> stages, const LayerNodes& layer) {
  const RelatedChip chip = RelatedTo(layout);
  std::map<std::string, std::string> options =
      SetupFor(library, folder, layout, /*is_prepared=*/false)
          .provider.value_or(ProviderSetup())
          .options;
  options["soc_model"] = chip.soc_model;
  std::map<Function::Role, int64_t> times;
  for (const Stage& stage : stages) {
    if (!stage.is_for_npu() || stage.part != layer.part) continue;
    const StatusOr<Json> result =
        kEstimateJob.Run({{"library", PathText(library)},
                          {"file", PathText(folder / PathFromText(stage.file()))},
                          {"options", options},
                          {"nodes", layer.names}});
    if (!result.ok())
      return StrCat("Qualcomm's compiler gives no estimate: ", result.status().message());
    times[stage.role] = result->at("microseconds");
    if (times[stage.role] == 0) return "this release of Qualcomm's compiler gives no estimate";
  }
  return StrCat(
      "Qualcomm's compiler estimates layer ", layer.index, " at ", times[Function::Role::kDecode],
      " us for 1 token and ", times[Function::Role::kPrefill], " us for ", layout.prefill_length,
      ", on the related chip ", chip.name, ", without the CPU's part; this is no measurement");
}

}  // namespace npuc::qnn

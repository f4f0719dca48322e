#include "backends/ryzenai/backend.h"

#include <bit>

#include "backends/ryzenai/describe.h"
#include "ir/onnx/writer.h"
#include "ir/verifier.h"
#include "manifests/genai_config.h"
#include "manifests/weight_header.h"
#include "support/paths.h"

namespace npuc::ryzenai {
namespace {

StatusOr<int64_t> ChooseMaxSeqLen(const Source& source, std::optional<int64_t> requested) {
  constexpr int64_t kLongestDefault = 4096;
  const int64_t context = source.context_length.value_or(INT64_MAX);
  if (!requested) return std::bit_floor<uint64_t>(std::min(context, kLongestDefault));
  if (*requested > context) {
    return BadInput("--max-seq-len ", *requested, " is beyond the model's context of ", context);
  }
  return *requested;
}

// The verdict on a build in which no weight reached the NPU.
Status NothingOffloaded(const Graph& graph, const NpuSupport& support) {
  std::map<std::string, int> reasons;
  for (const Node* node : graph.nodes()) {
    if (MatMulWeightCount(*node) > 0) ++reasons[CpuReason(*node, support)];
  }
  std::string message = "nothing could be offloaded to the NPU";
  if (reasons.empty()) message += ": the model has no matmul with constant weights";
  for (const auto& [reason, count] : reasons) {
    absl::StrAppend(&message, "\n  ", count, " x matmul: ", reason);
  }
  return CheckFailed(message);
}

StatusOr<FileLayout> CopyOf(const fs::path& path) {
  NPUC_ASSIGN(auto file, OpenModelFile(path));
  FileLayout layout(path.filename().string());
  const auto size = static_cast<int64_t>(file->size());
  layout.Append(layout.path(), Tensor::FromFile(DType::kUint8, {size}, std::move(file), 0));
  return layout;
}

Status LayOutFiles(const Source& source, const WeightPlan& weights, Build& build) {
  const Manifest::Options& names = build.manifest.options;
  const Graph& graph = *source.model.graph;
  FileLayout data(names.data_file());
  NPUC_ASSIGN(std::string onnx, SerializeOnnx(source.model, data));
  build.manifest.blobs = DescribeBlobs(graph, {&weights.file(), &data});
  build.files = {FileLayout::OfBytes(names.model_file(), std::move(onnx)), std::move(data),
                 weights.file(),
                 FileLayout::OfBytes(names.header_file(), SerializeWeightHeader(graph, weights))};

  std::vector<fs::path> copies = source.companions;
  const bool is_reference = names.runtime == "reference";
  if (is_reference) copies.push_back(InstalledPath(fs::path("lib") / kOpsLibraryFile));
  if (source.genai_config) {
    const RuntimeSetup setup{.model_file = names.model_file(),
                             .header_file = names.header_file(),
                             .max_seq_len = names.max_seq_len,
                             .ops_library = is_reference ? std::string(kOpsLibraryFile) : ""};
    NPUC_ASSIGN(std::string config, RewriteGenaiConfig(*source.genai_config, graph, setup));
    build.files.push_back(FileLayout::OfBytes(std::string(kGenaiConfigFile), std::move(config)));
  } else {
    build.report.warnings.emplace_back(
        "the export has no genai_config.json, so onnxruntime-genai cannot open the bundle");
  }
  for (const fs::path& path : copies) {
    NPUC_ASSIGN(FileLayout copy, CopyOf(path));
    build.files.push_back(std::move(copy));
  }
  return OkStatus();
}

}  // namespace

StatusOr<Build> PlanBundle(Source& source, const BuildOptions& options,
                           std::span<PassHook* const> hooks) {
  NPUC_ASSIGN(const Strategy strategy, LoadStrategy(options.strategy, options.attributes));
  NPUC_ASSIGN(const int64_t max_seq_len, ChooseMaxSeqLen(source, options.max_seq_len));
  Build build;
  build.manifest = {.target = "ryzenai",
                    .strategy = strategy.name,
                    .options = {.model_name = options.model_name,
                                .runtime = options.runtime,
                                .max_seq_len = max_seq_len,
                                .attributes = strategy.settings.ToMap()}};

  Graph& graph = *source.model.graph;
  const Layers layers = AssignLayers(graph);
  const NpuSupport support;
  WeightPlan weights(build.manifest.options.weight_file());
  Compilation compilation{source.model, layers, support, weights};
  build.report.before = TakeCensus(graph);
  NPUC_ASSIGN(build.report.passes, RunPasses(strategy.steps, compilation, hooks));
  NPUC_TRY(
      Within(Verify(source.model), "the passes left a broken graph; --verify-each names which"));

  DescribeLowered(compilation, build);
  if (build.report.offload.matmul_weight_percent == 0) {
    build.verdict = NothingOffloaded(graph, support);
    return build;
  }
  build.report.warnings.emplace_back(
      "weights are padded to whole tiles only; AMD's runtime needs a build with --txn-library, "
      "which pads them to its kernels' shapes");
  NPUC_TRY(LayOutFiles(source, weights, build));
  return build;
}

}  // namespace npuc::ryzenai

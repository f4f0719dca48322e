#include "targets/coreml/plan.h"

#include "targets/build_passes.h"
#include "targets/coreml/chunks.h"
#include "targets/coreml/mil/decode_step.h"
#include "targets/coreml/mil/ops.h"
#include "targets/coreml/mil/writer.h"
#include "targets/coreml/npy_file.h"
#include "targets/coreml/options.h"
#include "targets/coreml/package_files.h"
#include "targets/coreml/passes/passes.h"
#include "targets/files.h"

namespace npuc::coreml {
namespace {

constexpr int kDefaultPaletteBits = 8;
constexpr uint64_t kLargestOnIphone = 1'000'000'000;

int PaletteBits(const BuildOptions& options) {
  if (!options.values.Has(kPalettize)) return options.quantize ? kDefaultPaletteBits : 0;
  return static_cast<int>(options.values.Integer(kPalettize).value_or(0));
}

Manifest::Blob DescribeMatrix(const Node& linear, const mil::SerializedProgram& program) {
  const Value* matrix = linear.input(1);
  const Node* decoder = matrix->producer();
  const Value* data = decoder ? decoder->input(0) : matrix;
  const auto offset = program.offsets.find(data);
  Manifest::Blob blob{.name = data->name(),
                      .node = linear.name,
                      .offset = offset == program.offsets.end() ? 0 : offset->second,
                      .size = data->initializer()->byte_size(),
                      .layout = "f16"};
  blob.kernel_n = blob.n = matrix->type.dim(0).size();
  blob.kernel_k = blob.k = matrix->type.dim(1).size();
  if (!decoder) return blob;
  const bool is_palette = decoder->Is(mil::kLutToDense);
  blob.layout = StrCat(is_palette ? "palette-" : "blocks-", Name(data->type.dtype));
  const Type& second = decoder->input(1)->type;
  (is_palette ? blob.group : blob.block_size) =
      is_palette ? blob.n / second.dim(0).size() : blob.k / second.dim(1).size();
  return blob;
}

Status AddPackage(const Graph& graph, const std::string& name, Build& build) {
  ABSL_ASSIGN_OR_RETURN(mil::SerializedProgram program, mil::Serialize(graph));
  build.CountGraph(graph);
  FileLayout blobs = program.blobs.Layout(StrCat(name, kBlobFile));
  Manifest::Partition& partition = build.manifest.partitions.emplace_back(
      Manifest::Partition{.device = "npu", .weight_bytes = blobs.size(), .file = name});
  for (const Value* input : graph.inputs()) {
    partition.inputs.push_back(input->name());
    if (std::ranges::count(mil::kCaches, input->name()) > 0)
      build.report.memory.kv_cache_bytes +=
          *Tensor::ByteSize(input->type.dtype, mil::DimsOf(input));
  }
  for (const Value* output : graph.outputs()) partition.outputs.push_back(output->name());
  for (const Node* node : graph.nodes()) {
    if (!node->Is(mil::kLinear)) continue;
    partition.nodes.push_back(node->name);
    build.manifest.nodes.push_back({.name = node->name,
                                    .op_type = node->op_type,
                                    .layer = node->origin.layer,
                                    .pass = node->origin.pass,
                                    .source_nodes = node->origin.source_nodes,
                                    .source_outputs = node->output()->source,
                                    .source_output_slots = {0}});
    build.manifest.blobs.emplace_back(DescribeMatrix(*node, program)).file = blobs.path();
  }
  build.report.memory.npu_weight_bytes += blobs.size();
  if (blobs.size() > kLargestOnIphone) {
    build.report.warnings.push_back(
        StrCat(name, " is above 1 GB, the limit on an iPhone; --chunks makes smaller packages"));
  }
  build.files.push_back(
      FileLayout::OfBytes(StrCat(name, kPackageManifest), PackageManifest(program.model)));
  build.files.push_back(FileLayout::OfBytes(StrCat(name, kProgramFile), std::move(program.model)));
  build.files.push_back(std::move(blobs));
  return OkStatus();
}

Status AddPackages(const Model& lowered, int count, Build& build) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<Model> chunks, CutIntoChunks(lowered, count));

  build.report.npu_partitions = count;
  for (SketchNode& node : build.report.final_graph) node.device = "npu";
  for (int index = 0; index < count; ++index) {
    const std::string part = count == 1 ? "" : StrCat("_", index + 1, "of", count);
    ABSL_RETURN_IF_ERROR(AddPackage(*chunks[index].graph,
                                    StrCat(build.manifest.options.model_name, part, ".mlpackage"),
                                    build));
  }
  return OkStatus();
}

}  // namespace

Status CheckBuildOptions(const BuildOptions& options) {
  if (!options.quantize && PaletteBits(options) > 0)
    return BadInput("--quantize none keeps the weights, and --palettize changes them");
  if (options.requantize || options.block_size != 0 || options.is_symmetric ||
      options.calibration || !options.keep_float.empty())
    return BadInput("--target coreml makes no blocks; --palettize sets the weights' size");
  if (options.embedding != "float")
    return BadInput("--target coreml writes the embedding table as fp16, and takes no --embedding");
  if (options.values.Has(kPaletteGroup) && PaletteBits(options) == 0)
    return BadInput("--palette-group is for palettes, and this build makes none");
  if (!options.strategy.stop_after.empty()) {
    return BadInput(
        "a Core ML package needs all its passes; use --stop-after with --target onnx, or "
        "--dump-ir");
  }
  return OkStatus();
}

StatusOr<Build> PlanBundle(Source& source, const BuildOptions& options,
                           std::span<PassHook* const> hooks) {
  ABSL_RETURN_IF_ERROR(CheckBuildOptions(options));
  ABSL_ASSIGN_OR_RETURN(Preparation preparation, PreparationFor(source, options));
  preparation.quantize = false;
  const int bits = PaletteBits(options);
  const int64_t length =
      options.max_seq_len.value_or(std::min(preparation.positions, kLongestByDefault));
  std::optional<Tensor> embeddings;
  std::vector passes = {LowerToMil({length, bits == 0, &embeddings}),
                        ShareConstants(!options.is_dry_run)};
  const int64_t group = options.values.Integer(kPaletteGroup).value_or(0);
  if (bits > 0) passes.push_back(PalettizeMatrices(bits, group));
  ABSL_ASSIGN_OR_RETURN(Strategy strategy, PreparePipelineFor(options, source));
  std::erase_if(strategy.steps, [](const Strategy::Step& step) { return step.pass->is_lossy; });
  for (const Pass& pass : passes) strategy.steps.push_back({&pass, strategy.attributes});

  DeviceSupport device;
  Compilation compilation{source.model, device, preparation};
  ABSL_ASSIGN_OR_RETURN(Build build, RunStrategy(strategy, options, compilation, hooks));
  Manifest::Options& recorded = build.manifest.options;
  Report& report = build.report;
  recorded.max_seq_len = report.max_seq_len = length;
  recorded.of_target[kPaletteBitsKey] = report.bits = bits;
  report.palette_group = group;
  const Layers& layers = device.layers();
  report.offload = {layers.total(), layers.total(), 100, layers.repeated, layers.repeated};

  ABSL_RETURN_IF_ERROR(AddPackages(
      source.model, static_cast<int>(options.values.Integer(kChunks).value_or(1)), build));
  if (embeddings) {
    build.files.push_back(NpyFile(EmbeddingFileName(recorded.model_name), *embeddings));
    report.memory.cpu_weight_bytes = embeddings->byte_size();
  }
  AddChatSetup(source.chat, build);
  return build;
}

}  // namespace npuc::coreml

#include "targets/coreml/write_package.h"

#include "targets/coreml/mil/compressed.h"
#include "targets/coreml/mil/ops.h"
#include "targets/coreml/mil/writer.h"
#include "targets/coreml/neural_engine.h"
#include "targets/coreml/package_files.h"

namespace npuc::coreml {
namespace {

Manifest::Blob DescribeMatrix(const Node& linear, const mil::SerializedProgram& program) {
  const Value* matrix = linear.input(1);
  const auto [data, palettes, scales, offsets] = mil::Compressed::Of(*matrix);
  const auto offset = program.offsets.find(data->name());
  Manifest::Blob blob{.name = data->name(),
                      .node = linear.name,
                      .offset = offset == program.offsets.end() ? 0 : offset->second,
                      .size = data->initializer()->byte_size(),
                      .layout = "f16"};
  blob.kernel_n = blob.n = matrix->type.dim(0).size();
  blob.kernel_k = blob.k = matrix->type.dim(1).size();
  if (palettes) {
    blob.layout = StrCat("palette-", Name(data->type.dtype));
    blob.group = blob.n / palettes->type.dim(0).size();
  } else if (scales) {
    blob.layout = StrCat("blocks-", Name(data->type.dtype));
    blob.block_size = blob.k / scales->type.dim(1).size();
  }
  return blob;
}

void ReportLimits(const mil::Program& program, const std::string& name, std::string_view remedy,
                  Report& report) {
  std::optional<std::string> exceeded;
  for (const mil::Function& function : program) {
    for (const Node* node : function.graph().nodes()) {
      if (std::string reason = WhyItLeaves(*node); !reason.empty())
        report.cpu_nodes.push_back({node->name, node->op_type, std::move(reason)});
    }
    if (!exceeded) exceeded = ExceededAxis(function.graph());
  }
  if (exceeded) report.warnings.push_back(StrCat(name, ": ", *exceeded, remedy));
}

}  // namespace

Status AddPackage(const mil::Program& program, const std::string& name, std::string_view remedy,
                  Build& build) {
  ABSL_ASSIGN_OR_RETURN(mil::SerializedProgram serialized, mil::Serialize(program));
  for (const mil::Function& function : program) build.CountGraph(function.graph());
  ReportLimits(program, name, remedy, build.report);
  FileLayout blobs = serialized.blobs.Layout(StrCat(name, kBlobFile));

  // The other functions have the same weights.
  const Graph& graph = program[0].graph();
  Manifest::Partition partition{.weight_bytes = blobs.size(), .file = name};
  for (const Value* input : graph.inputs()) partition.inputs.push_back(input->name());
  for (const Value* output : ResultsOf(program[0])) partition.outputs.push_back(output->name());
  for (const Node* node : graph.nodes()) {
    if (!node->Is(mil::kLinear)) continue;
    partition.nodes.push_back(node->name);
    Manifest::FusedNode& entry = build.List(*node);
    entry.source_outputs = node->output()->source;
    entry.source_output_slots = {0};
    build.manifest.blobs.emplace_back(DescribeMatrix(*node, serialized)).file = blobs.path();
  }
  Report& report = build.report;
  const bool is_lookup = partition.nodes.empty();
  partition.device = is_lookup ? "cpu" : "npu";
  build.List(std::move(partition));
  (is_lookup ? report.memory.cpu_weight_bytes : report.memory.npu_weight_bytes) += blobs.size();
  if (blobs.size() > kLargestFileOnIphone) {
    const bool has_layers = std::ranges::count(graph.nodes(), "softmax", &Node::op_type) > 0;
    report.warnings.push_back(
        StrCat(name, " is above 1 GB, the limit on an iPhone",
               has_layers && !build.manifest.encoder ? "; --chunks makes smaller packages" : ""));
  }
  build.files.push_back(
      FileLayout::OfBytes(StrCat(name, kPackageManifest), PackageManifest(serialized.model)));
  build.files.push_back(
      FileLayout::OfBytes(StrCat(name, kProgramFile), std::move(serialized.model)));
  build.files.push_back(std::move(blobs));
  return OkStatus();
}

}  // namespace npuc::coreml

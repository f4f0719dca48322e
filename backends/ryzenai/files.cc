#include "backends/ryzenai/files.h"

#include <absl/strings/str_format.h>

#include "backends/files.h"
#include "backends/ryzenai/describe.h"
#include "ir/extract.h"
#include "manifests/weight_header.h"

namespace npuc::ryzenai {
namespace {

// The parts share the whole model's data file, weight file and header.
Status AddPartitions(const Model& model, FileLayout& data, Build& build) {
  const std::vector<Partition> partitions = PartitionGraph(*model.graph);
  const auto digits = static_cast<int>(StrCat(partitions.size() - 1).size());
  for (size_t i = 0; i < partitions.size(); ++i) {
    const Partition& partition = partitions[i];
    std::string& name = build.manifest.partitions[i].file;
    name = absl::StrFormat("%s.part%0*d.%s.onnx", build.manifest.options.model_name, digits, i,
                           Name(partition.device));
    NPUC_TRY(
        AddModel(Extract(model, partition.inputs, partition.outputs), name, data, kKiB, build));
  }
  return OkStatus();
}

Status AddRuntimeFiles(const Source& source, Build& build) {
  const Manifest::Options& names = build.manifest.options;
  const bool is_reference = names.runtime == "reference";
  if (is_reference) NPUC_TRY(AddCopy(InstalledPath(fs::path("lib") / kOpsLibraryFile), build));
  const RuntimeSetup setup{.model_file = names.model_file(),
                           .header_file = names.header_file(),
                           .max_seq_len = names.max_seq_len,
                           .npu_only = names.attributes.at("npu_only"),
                           .ops_library = is_reference ? std::string(kOpsLibraryFile) : "",
                           .generation = FindGeneration(names.kernels)};
  return AddGenaiFiles(source, setup, build);
}

}  // namespace

Status LayOutFiles(const Source& source, const WeightPlan& weights, const BuildOptions& options,
                   Build& build) {
  const Manifest::Options& names = build.manifest.options;
  const Graph& graph = *source.model.graph;
  FileLayout data(names.data_file());
  NPUC_TRY(AddModel(source.model, names.model_file(), data, options.data_threshold, build));
  if (options.split) NPUC_TRY(AddPartitions(source.model, data, build));
  build.manifest.blobs =
      DescribeBlobs(graph, FindGeneration(names.kernels)->layout, {&weights.file(), &data});
  build.files.push_back(std::move(data));
  build.files.push_back(weights.file());
  build.files.push_back(
      FileLayout::OfBytes(names.header_file(), SerializeWeightHeader(graph, weights)));
  return AddRuntimeFiles(source, build);
}

}  // namespace npuc::ryzenai

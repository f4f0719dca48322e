#include "targets/ryzenai/files.h"

#include <absl/strings/str_format.h>

#include "ir/extract.h"
#include "partitioner/partition.h"
#include "targets/files.h"
#include "targets/ryzenai/describe.h"
#include "targets/ryzenai/layout/weight_header.h"
#include "targets/ryzenai/manifest.h"
#include "targets/ryzenai/options.h"
#include "targets/ryzenai/provider.h"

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
    ABSL_RETURN_IF_ERROR(
        AddModel(Extract(model, partition.inputs, partition.outputs), name, data, kKiB, build));
  }
  return OkStatus();
}

// Lemonade's server cuts a prompt to the length that rai_config.json gives for its release of
// Ryzen AI, and the server for 1.7 finds a chat template only in tokenizer_config.json.
Status SetUpForLemonade(FileSet& chat_files, Build& build) {
  const int64_t length = build.manifest.options.max_seq_len;
  const Json lengths = {{"max_prompt_length", {{"1.7.0", length}, {"1.7.1", length}}}};
  build.files.push_back(FileLayout::OfBytes("rai_config.json", DumpJson(lengths)));
  StatusOr<Json> config = chat_files.Object(kTokenizerConfigFile);
  if (!config.ok() || config->empty() || config->contains("chat_template")) return OkStatus();
  ABSL_ASSIGN_OR_RETURN(const std::string text, chat_files.Text(kTemplateFile));
  if (text.empty()) return OkStatus();
  (*config)["chat_template"] = text;
  chat_files.Put(kTokenizerConfigFile, DumpJson(*config));
  return OkStatus();
}

Status AddRuntimeFiles(Source& source, const Npu& npu, bool is_reference, Build& build) {
  const Manifest::Options& names = build.manifest.options;
  ABSL_RETURN_IF_ERROR(is_reference
                           ? AddCopy(InstalledPath(fs::path("lib") / OpsLibraryFile()), build)
                           : SetUpForLemonade(source.chat.files, build));
  const ProviderSetup provider{.header_file = HeaderFileName(names.model_name),
                               .max_seq_len = names.max_seq_len,
                               .npu_decodes = npu.decodes(),
                               .is_reference = is_reference};
  const auto add_provider = [&](Json& config) {
    AddProvider(*source.model().graph, provider, config);
  };
  return AddGenaiFiles(source, {names.model_file(), names.max_seq_len, add_provider}, build);
}

}  // namespace

Status LayOutFiles(Source& source, const Npu& npu, const BuildOptions& options, Build& build) {
  const WeightPlan& weights = npu.weights();
  const Manifest::Options& names = build.manifest.options;
  const Graph& graph = *source.model().graph;
  FileLayout data(names.data_file());
  ABSL_RETURN_IF_ERROR(
      AddModel(source.model(), names.model_file(), data, options.data_threshold, build));
  if (options.values.Has(kSplit)) ABSL_RETURN_IF_ERROR(AddPartitions(source.model(), data, build));
  build.manifest.blobs = DescribeBlobs(graph, npu.generation().layout, {&weights.file(), &data});
  build.files.push_back(std::move(data));
  build.files.push_back(weights.file());
  build.files.push_back(
      FileLayout::OfBytes(HeaderFileName(names.model_name), SerializeWeightHeader(graph, weights)));
  return AddRuntimeFiles(source, npu, options.values.Text(kRuntime) == "reference", build);
}

}  // namespace npuc::ryzenai

#include "targets/files.h"

#include "ir/onnx/writer.h"
#include "support/paths.h"

namespace npuc {

Status AddCopy(const fs::path& path, Build& build) {
  ABSL_ASSIGN_OR_RETURN(auto file, OpenModelFile(path));
  FileLayout& layout = build.files.emplace_back(PathText(path.filename()));
  const auto size = static_cast<int64_t>(file->size());
  layout.Append(layout.path(), Tensor::FromFile(DType::kUint8, {size}, std::move(file), 0));
  return OkStatus();
}

Status AddModel(const Model& model, const std::string& name, FileLayout& data, uint64_t threshold,
                Build& build) {
  ABSL_ASSIGN_OR_RETURN(std::string bytes, SerializeOnnx(model, data, threshold));
  build.files.push_back(FileLayout::OfBytes(name, std::move(bytes)));
  return OkStatus();
}

Status AddCompanions(const Source& source, Build& build) {
  for (const auto& [name, text] : source.made_files)
    build.files.push_back(FileLayout::OfBytes(name, text));
  for (const fs::path& companion : source.companions)
    ABSL_RETURN_IF_ERROR(AddCopy(companion, build));
  return OkStatus();
}

Status AddGenaiFiles(const Source& source, const RuntimeSetup& setup, Build& build) {
  const Graph& graph = *source.model.graph;
  const StatusOr<std::string> given =
      source.genai_config ? *source.genai_config
                          : MakeGenaiConfig(graph, build.manifest.options.positions, source.tokens);
  if (given.ok()) {
    ABSL_ASSIGN_OR_RETURN(std::string config, RewriteGenaiConfig(*given, graph, setup));
    build.files.push_back(FileLayout::OfBytes(std::string(kGenaiConfigFile), std::move(config)));
  } else {
    build.report.warnings.push_back(
        StrCat("the export has no genai_config.json, and onnxruntime-genai could not open the "
               "bundle with one: ",
               given.status().message()));
  }
  return AddCompanions(source, build);
}

}  // namespace npuc

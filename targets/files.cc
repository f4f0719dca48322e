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
  const std::optional<Model> narrow = build.narrower.WithNarrowConstants(model);
  ABSL_ASSIGN_OR_RETURN(std::string bytes,
                        SerializeOnnx(narrow ? *narrow : model, data, threshold));
  build.files.push_back(FileLayout::OfBytes(name, std::move(bytes)));
  return OkStatus();
}

void AddChatFiles(const FileSet& files, Build& build) {
  for (const auto& [name, bytes] : files.all()) build.files.emplace_back(name).Append(name, bytes);
}

void AddChatSetup(const ChatSetup& chat, Build& build) {
  FileSet files = chat.files;
  const Json stated = files.Object(kGenerationConfigFile).value_or(Json::object());
  Json config = stated;
  chat.tokens.WriteTo(config);
  config.update(chat.sampling);
  if (config != stated) files.Put(kGenerationConfigFile, DumpJson(config));
  AddChatFiles(files, build);
}

Status AddGenaiFiles(const Source& source, RuntimeSetup setup, Build& build) {
  const Graph& graph = *source.model().graph;
  const StatusOr<std::string> given =
      source.genai_config ? *source.genai_config
                          : MakeGenaiConfig(graph, build.manifest.options.positions);
  if (!given.ok()) {
    build.report.warnings.push_back(
        StrCat("the export has no genai_config.json, and onnxruntime-genai could not open the "
               "bundle with one: ",
               given.status().message()));
    AddChatSetup(source.chat, build);
    return OkStatus();
  }
  setup.context_length = build.manifest.options.rotary_rows;
  if (source.ends_at_rope_switch) {
    const int64_t positions = build.manifest.options.positions;
    setup.max_seq_len = std::min(setup.max_seq_len, *source.rope_switch);
    if (setup.context_length == 0 || setup.context_length > positions)
      setup.context_length = positions;
  }
  ABSL_ASSIGN_OR_RETURN(std::string config, RewriteGenaiConfig(*given, graph, source.chat, setup));
  build.files.push_back(FileLayout::OfBytes(std::string(kGenaiConfigFile), std::move(config)));
  AddChatFiles(source.chat.files, build);
  return OkStatus();
}

}  // namespace npuc

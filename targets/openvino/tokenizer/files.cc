#include "targets/openvino/tokenizer/files.h"

#include "frontends/tokenizer/lower.h"
#include "targets/openvino/ir/writer.h"
#include "targets/openvino/tokenizer/interface.h"
#include "targets/openvino/tokenizer/pipelines.h"
#include "targets/openvino/tokenizer/to_graph.h"

namespace npuc::openvino {
namespace {

// The release of the extension that the graphs are tested with.
constexpr const char* kExtensionVersion = "2026.4.1.0";

Status AddIr(const Model& model, const IrFiles& files, const RuntimeInfo& info, Build& build) {
  const std::string_view name = files.xml.substr(0, files.xml.find('.'));
  ABSL_ASSIGN_OR_RETURN(SerializedIr ir,
                        Serialize(*model.graph, {name, files.bin, Dialect::kTokenizer, info}));
  build.files.push_back(FileLayout::OfBytes(std::string(files.xml), std::move(ir.xml)));
  build.files.push_back(std::move(ir.bin));
  return OkStatus();
}

// Gives the pipelines, or nothing and a warning.
template <typename Pipelines>
StatusOr<std::optional<Pipelines>> LowerOrWarn(StatusOr<Pipelines> (*lower)(const FileSet&),
                                               const FileSet& files, Build& build) {
  std::vector<std::string>& warnings = build.report.warnings;
  if (!files.Has(kTokenizerFile)) {
    warnings.emplace_back(
        "the model has no tokenizer.json, so OpenVINO GenAI takes only token ids");
    return std::nullopt;
  }
  StatusOr<Pipelines> pipelines = lower(files);
  if (!absl::IsInvalidArgument(pipelines.status())) return pipelines;
  warnings.push_back(
      StrCat("the bundle has no tokenizer IR, so OpenVINO GenAI takes only token ids: ",
             pipelines.status().message(),
             "; Intel's convert_tokenizer --with-detokenizer, from the Python "
             "package openvino-tokenizers, may be able to add it"));
  return std::nullopt;
}

}  // namespace

Status AddEncoderTokenizerIr(const FileSet& files, const EncoderSetup& setup,
                             bool takes_token_types, Build& build) {
  ABSL_ASSIGN_OR_RETURN(auto pipeline,
                        LowerOrWarn<TokenizerPipeline>(LowerTokenizer, files, build));
  if (!pipeline) return OkStatus();
  const Batching batching =
      FitToEncoder(setup, build.manifest.options.max_seq_len, takes_token_types, *pipeline);
  const RuntimeInfo info = {{kExtensionVersionKey, kExtensionVersion},
                            {kPairTemplateKey, PairTemplateOf(*pipeline)}};
  return AddIr(ToGraph(*pipeline, batching), kTokenizerIr, info, build);
}

Status AddTokenizerIr(const ChatSetup& chat, Build& build) {
  ABSL_ASSIGN_OR_RETURN(const auto pipelines, LowerOrWarn(LowerBothWays, chat.files, build));
  if (!pipelines) return OkStatus();

  // GenAI takes one end token from here, and all of them from generation_config.json.
  Json config = Json::object();
  chat.tokens.WriteTo(config);
  RuntimeInfo info = {{kExtensionVersionKey, kExtensionVersion}};
  for (const auto& [key, ids] : config.items()) info[key] = ids.front().dump();
  const Batching batching{.padding = config.value("pad_token_id", 0)};
  ABSL_RETURN_IF_ERROR(AddIr(ToGraph(pipelines->tokenizer, batching), kTokenizerIr, info, build));
  return AddIr(ToGraph(pipelines->detokenizer), kDetokenizerIr, info, build);
}

}  // namespace npuc::openvino

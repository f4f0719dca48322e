#include "frontends/encoder/open.h"

#include <absl/strings/match.h>

#include "frontends/chat/folder.h"
#include "frontends/chat/templates.h"
#include "frontends/chat/tokenizer_files.h"
#include "frontends/checkpoint/adapter.h"
#include "frontends/checkpoint/config.h"
#include "frontends/encoder/bert_checkpoint.h"
#include "frontends/encoder/decoder_body.h"
#include "frontends/encoder/exports.h"
#include "frontends/encoder/float_tensors.h"
#include "frontends/encoder/gguf.h"
#include "frontends/encoder/graph.h"
#include "frontends/encoder/modules.h"
#include "frontends/encoder/vocabularies.h"
#include "frontends/onnx_export.h"
#include "support/paths.h"

namespace npuc {
namespace {

constexpr std::string_view kYesNo = "yes-no";

// The folder with sentence-transformers' files, for the folder with the weights.
fs::path RootOf(const fs::path& folder) {
  std::error_code ignored;
  const fs::path own = fs::canonical(folder, ignored);
  const bool is_nested = own.filename() == "onnx" || own.filename() == kTransformerFolder;
  return is_nested && !fs::exists(own / kModulesFile, ignored) ? own.parent_path() : folder;
}

StatusOr<Keys> ConfigBeside(const fs::path& folder) {
  std::error_code ignored;
  return Keys::Load((fs::exists(folder / "config.json", ignored) ? folder : RootOf(folder)) /
                    "config.json");
}

bool Classifies(const Keys& config) {
  const auto is_classifier = [](const std::string& name) {
    return name.ends_with("ForSequenceClassification");
  };
  return std::ranges::any_of(config.Texts("architectures"), is_classifier);
}

bool AttendsBothWays(const Keys& config) {
  const Keys text = TextConfig(config);
  return (text.Has("use_bidirectional_attention") &&
          text.json().at("use_bidirectional_attention") == true) ||
         !text.Flag("is_causal", true);
}

StatusOr<Encoder> ReadDecoderBody(Checkpoint checkpoint, bool classifies, bool scores_tokens,
                                  const fs::path& adapter, std::vector<std::string>& warnings) {
  StoredTensors own;
  StoredTensors of_head;
  for (const StoredTensor& tensor : checkpoint.tensors.all())
    (tensor.name.starts_with("score.") ? of_head : own).Put(tensor);
  checkpoint.tensors = std::move(own);
  const bool is_causal = !AttendsBothWays(checkpoint.config);
  ABSL_ASSIGN_OR_RETURN(Decoder body, checkpoint.ReadDecoder(adapter, warnings,
                                                             scores_tokens ? Purpose::kScoringTokens
                                                                           : Purpose::kEncoding));
  Encoder encoder = EncoderOf(std::move(body), is_causal);
  if (!classifies) return encoder;
  FloatTensors tensors(std::move(of_head));
  encoder.head = {
      {Pooling::kLast},
      {DenseStep{"", tensors.Matrix("score", tensors.RowsOf("score"), encoder.body.sizes.hidden)}}};
  ABSL_RETURN_IF_ERROR(tensors.status());
  return encoder;
}

// Reads the export as a checkpoint, and keeps its graph in `source`.
StatusOr<Checkpoint> OpenAsCheckpoint(const Input& input, SentenceModules& modules,
                                      Source& source) {
  ABSL_ASSIGN_OR_RETURN(Source exported, OpenExport(input));
  source.model_file = exported.model_file;
  const Graph& graph = *source.exported.emplace(std::move(exported.model())).graph;
  if (EncoderHead own = HeadOfExport(graph); !own.poolings.empty()) modules.head = std::move(own);
  ABSL_ASSIGN_OR_RETURN(Keys config, ConfigBeside(input.folder));
  return Checkpoint{config, config.Child("no quantization"), TensorsOfExport(graph)};
}

// The prompt that Qwen3-Reranker was trained on. Its first files hold it only in the model card.
std::vector<std::string> Qwen3RerankerFrame() {
  return {
      "<|im_start|>system\nJudge whether the Document meets the requirements based on the Query "
      "and the "
      "Instruct provided. Note that the answer can only be \"yes\" or "
      "\"no\".<|im_end|>\n<|im_start|>user\n"
      "<Instruct>: Given a web search query, retrieve relevant passages that answer the "
      "query\n<Query>: ",
      "\n<Document>: ", "<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n"};
}

Status ScoreYesAndNo(const Encoder& encoder, SentenceModules& modules, Source& source) {
  ABSL_ASSIGN_OR_RETURN(const TokenIndex index, TokenIndex::Of(source.chat.files, {"yes", "no"}));
  if (encoder.body.purpose != Purpose::kScoringTokens || !index.ids.contains("yes") ||
      !index.ids.contains("no"))
    return BadInput(
        "--pooling yes-no is for a decoder whose tokenizer has the tokens 'yes' and 'no'");
  modules.scored_tokens = {static_cast<int32_t>(index.ids.at("yes")),
                           static_cast<int32_t>(index.ids.at("no"))};
  if (modules.chat || !modules.setup.frames.empty()) return OkStatus();
  ABSL_ASSIGN_OR_RETURN(const std::string chat_template, FindChatTemplate(source.chat.files));
  if (absl::StrContains(chat_template, R"("document")") ||
      absl::StrContains(chat_template, "'document'")) {
    modules.chat.emplace();
  } else if (encoder.body.family->name == "qwen3") {
    modules.setup.frames[""] = Qwen3RerankerFrame();
    source.warnings.emplace_back(
        "no file says how the model takes a query and a document, so it gets Qwen3-Reranker's "
        "prompt");
  } else {
    return BadInput(
        "its chat template has no roles 'query' and 'document', so nothing says how it takes them");
  }
  return OkStatus();
}

// A wrong pooling gives plausible numbers, so --pooling never overrules a file, and nothing is
// assumed.
Status SettleHead(const std::string& given, SentenceModules& modules, Encoder& encoder,
                  Source& source) {
  EncoderHead& head = encoder.head;
  if (!modules.head.poolings.empty()) head = modules.head;
  const bool is_stated = !head.poolings.empty() || !modules.scored_tokens.empty();
  if (!is_stated) modules.setup.given_pooling = given;
  if (given == kYesNo && !is_stated) ABSL_RETURN_IF_ERROR(ScoreYesAndNo(encoder, modules, source));
  if (!modules.scored_tokens.empty()) {
    if (encoder.body.purpose != Purpose::kScoringTokens)
      return BadInput("it scores tokens, but is no decoder");
    ABSL_ASSIGN_OR_RETURN(head, ScoreOfRows(encoder.body.head, modules.scored_tokens));
    modules.setup.ranks = true;
    return OkStatus();
  }
  if (given.empty()) {
    return is_stated ? OkStatus()
                     : BadInput(
                           "no file says how it pools its tokens, and a wrong pooling gives wrong "
                           "embeddings with no "
                           "error; take the model's sentence-transformers folder, or give the "
                           "pooling of its model card as "
                           "--pooling cls, mean, max or last");
  }
  const auto pooling = static_cast<Pooling>(
      std::ranges::find(kPoolingNames, given == "last" ? "lasttoken" : given) - kPoolingNames);
  if (is_stated && head.poolings != std::vector{pooling})
    return BadInput("its files state ", kPoolingNames[static_cast<int>(head.poolings[0])],
                    " pooling, so leave out --pooling ", given);
  head.poolings = {pooling};
  return OkStatus();
}

// As sentence-transformers finds it.
int64_t MaxTokensOf(const EncoderSetup& setup, const FileSet& files, int64_t context) {
  const Json stated =
      files.Object(kTokenizerConfigFile).value_or(Json::object()).value("model_max_length", Json());
  const bool is_limit = stated.is_number() && stated >= 1 && stated < context;
  return std::min(context, setup.max_tokens > 0 ? setup.max_tokens
                           : is_limit           ? stated.get<int64_t>()
                                                : context);
}

Status FinishEncoder(Encoder encoder, SentenceModules modules, const std::string& pooling,
                     Source& source) {
  FileSet& files = source.chat.files;
  if (!files.Has(kTokenizerFile) && files.Has("vocab.txt"))
    ABSL_RETURN_IF_ERROR(ConvertWordPieceList(files));
  if (!files.Has(kTokenizerFile) && files.Has("merges.txt"))
    ABSL_RETURN_IF_ERROR(CompleteTokenizer("", files, source.warnings));
  if (files.Has(kTokenizerFile)) {
    ABSL_RETURN_IF_ERROR(SettleEncoderTokenizer(modules.lowercases, files));
  } else {
    source.warnings.emplace_back(
        "the model has no tokenizer.json, so the bundle takes only token ids; save the tokenizer "
        "with transformers");
  }
  ABSL_RETURN_IF_ERROR(SettleHead(pooling, modules, encoder, source));
  EncoderSetup& setup = source.encoder.emplace(std::move(modules.setup));
  ABSL_RETURN_IF_ERROR(DescribeEncoder(encoder, setup));
  setup.max_tokens = MaxTokensOf(setup, files, encoder.body.sizes.context);
  source.chat_format = modules.chat;
  source.module = Module(BuildEncoderGraph(encoder, setup), Function::Role::kEncoder);
  source.sizes = encoder.body.sizes;
  source.context_length = encoder.body.sizes.context;
  source.is_own_graph = true;
  return OkStatus();
}

}  // namespace

bool IsEncoderFolder(const fs::path& folder) {
  if (std::error_code ignored; fs::exists(RootOf(folder) / kModulesFile, ignored)) return true;
  const StatusOr<Keys> config = ConfigBeside(folder);
  return config.ok() && (IsBertType(config->Text("model_type", "")) || Classifies(*config) ||
                         AttendsBothWays(*config));
}

StatusOr<Source> OpenEncoder(const Input& input, const SourceOptions& options) {
  Source source{.model_file = input.folder};
  const fs::path root = RootOf(input.folder);
  ABSL_ASSIGN_OR_RETURN(SentenceModules modules, SentenceModules::Read(root, input.folder));
  const bool is_export = input.kind == Input::Kind::kExport;
  ABSL_ASSIGN_OR_RETURN(Checkpoint checkpoint, is_export
                                                   ? OpenAsCheckpoint(input, modules, source)
                                                   : Checkpoint::Open(input.folder, input.file));
  const bool is_bert = IsBertType(checkpoint.config.Text("model_type", ""));
  fs::path adapter = options.adapter;
  if (std::error_code ignored;
      adapter.empty() && fs::exists(input.folder / kAdapterConfigFile, ignored))
    adapter = input.folder;
  if (!adapter.empty() && (is_bert || is_export))
    return BadInput(
        "npuc merges no LoRA adapter into this encoder; merge it with PEFT's merge_and_unload()");
  if (!adapter.empty()) source.adapter_file = adapter / kAdapterWeightsFile;

  const bool classifies = modules.head.poolings.empty() && Classifies(checkpoint.config);
  const bool scores_tokens = !modules.scored_tokens.empty() || options.pooling == kYesNo;
  modules.setup.ranks |= classifies;
  StatusOr<Encoder> encoder = is_bert ? ReadBertCheckpoint(checkpoint, classifies)
                                      : ReadDecoderBody(std::move(checkpoint), classifies,
                                                        scores_tokens, adapter, source.warnings);
  if (is_export && absl::IsInvalidArgument(encoder.status())) {
    return BadInput(encoder.status().message(),
                    "; npuc finds an encoder's weights by their names, so give the plain float "
                    "export or the checkpoint");
  }
  ABSL_RETURN_IF_ERROR(encoder.status());
  if (root != input.folder) ABSL_RETURN_IF_ERROR(AddChatFiles(root, source.chat.files));
  ABSL_RETURN_IF_ERROR(AddChatFiles(input.folder, source.chat.files));
  ABSL_RETURN_IF_ERROR(
      FinishEncoder(*std::move(encoder), std::move(modules), options.pooling, source));
  return source;
}

StatusOr<Source> OpenEncoder(GgufFile& file, const std::string& pooling) {
  Source source;
  SentenceModules modules;
  ABSL_ASSIGN_OR_RETURN(Encoder encoder,
                        ReadGgufEncoder(file, pooling == kYesNo, modules.setup, source.warnings));
  ABSL_ASSIGN_OR_RETURN(source.chat.files, TokenizerFilesOf(file, encoder.body.sizes.vocabulary));
  ABSL_RETURN_IF_ERROR(FinishEncoder(std::move(encoder), std::move(modules), pooling, source));
  return source;
}

}  // namespace npuc

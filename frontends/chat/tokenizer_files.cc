#include "frontends/chat/tokenizer_files.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>

#include "frontends/chat/sentencepiece.pb.h"
#include "frontends/chat/tekken.h"
#include "frontends/chat/templates.h"
#include "frontends/chat/vocabulary.h"
#include "support/json_scan.h"

namespace npuc {
namespace {

// The classes for which onnxruntime-genai reads a tokenizer.json, without their "Fast".
constexpr std::string_view kRuntimeClasses[] = {
    "PreTrainedTokenizer", "TokenizersBackend",   "LlamaTokenizer",    "CodeLlamaTokenizer",
    "GemmaTokenizer",      "Phi3Tokenizer",       "GPT2Tokenizer",     "GPTNeoXTokenizer",
    "CodeGenTokenizer",    "Qwen2Tokenizer",      "BaichuanTokenizer", "InternLM2Tokenizer",
    "ChatGLMTokenizer",    "XLMRobertaTokenizer", "T5Tokenizer"};

bool Flag(const Json& object, std::string_view key, bool fallback) {
  const Json* value = FindMember(object, {key});
  return value && value->is_boolean() ? value->get<bool>() : fallback;
}

std::string ClassOf(const Json& config) {
  const Json* name = FindMember(config, {"tokenizer_class"});
  if (!name || !name->is_string()) return "";
  return std::string(absl::StripSuffix(name->get_ref<const std::string&>(), "Fast"));
}

// A token is its text, or an object with a `content`.
std::string ContentOf(const Json* token) {
  if (token && token->is_object()) token = FindMember(*token, {"content"});
  return token && token->is_string() ? token->get<std::string>() : "";
}

Status PutToken(const Json& id, Token token, Vocabulary& vocabulary) {
  if (!id.is_number_integer() || id < 0 || id >= kMostTokens)
    return BadInput("the id of the token '", token.text, "' is not from 0 to ", kMostTokens - 1);
  std::vector<Token>& tokens = vocabulary.tokens;
  while (tokens.size() <= id.get<size_t>())
    tokens.push_back({StrCat("[PAD", tokens.size(), "]"), 0, Token::Kind::kUnused});
  tokens[id.get<size_t>()] = std::move(token);
  return OkStatus();
}

// A piece of two bytes in the file takes fifty once it is parsed, so they are counted first.
bool HasTooManyPieces(const std::string& bytes) {
  google::protobuf::io::CodedInputStream stream(AsBytes(bytes).data(),
                                                static_cast<int>(bytes.size()));
  int64_t pieces = 0;
  for (uint32_t tag = 0; pieces <= kMostTokens && (tag = stream.ReadTag()) != 0;) {
    using google::protobuf::internal::WireFormatLite;
    if (!WireFormatLite::SkipField(&stream, tag)) break;
    if (WireFormatLite::GetTagFieldNumber(tag) == sentencepiece::Model::kPiecesFieldNumber)
      ++pieces;
  }
  return pieces > kMostTokens;
}

StatusOr<Vocabulary> ReadSentencePiece(const FileSet& files, const std::string& name,
                                       bool is_gemma_class, std::vector<std::string>& warnings) {
  constexpr int kBpe = 2;
  ABSL_ASSIGN_OR_RETURN(const std::string bytes, files.Text(name));
  if (HasTooManyPieces(bytes)) return BadInput(name, " has more than ", kMostTokens, " tokens");
  sentencepiece::Model model;
  if (!model.ParseFromString(bytes) || model.pieces().empty())
    return BadInput("tokenizer.model is no SentencePiece model");
  if (model.training().algorithm() != kBpe) return BadInput("tokenizer.model is not of type BPE");
  if (!model.normalizing().character_map().empty()) {
    warnings.emplace_back(
        "tokenizer.model normalizes characters, which the bundle's tokenizer.json does not");
  }
  Vocabulary vocabulary{.adds_space = model.normalizing().adds_space() && !is_gemma_class,
                        .adds_begin = true};
  for (const sentencepiece::Piece& piece : model.pieces())
    vocabulary.tokens.push_back({piece.text(), piece.score(), Token::Kind(piece.kind())});
  const auto valid = [&](int64_t id) {
    return id >= 0 && id < model.pieces_size() ? std::optional(id) : std::nullopt;
  };
  vocabulary.begin = valid(model.training().begin_id());
  vocabulary.end = valid(model.training().end_id());
  vocabulary.unknown = valid(model.training().unknown_id());
  return vocabulary;
}

// The two files do not say how text is split into words, but the class does.
StatusOr<Vocabulary> ReadByteLevel(const FileSet& files, std::string_view class_name) {
  const bool is_qwen = class_name == "Qwen2Tokenizer";
  if (!is_qwen && class_name != "GPT2Tokenizer" && class_name != "GPTNeoXTokenizer" &&
      class_name != "CodeGenTokenizer") {
    return BadInput("npuc does not know how the class '", class_name, "' splits words");
  }
  Vocabulary vocabulary{.split = FindWordSplit(is_qwen ? "qwen2" : "gpt-2"),
                        .composes_unicode = is_qwen || class_name == "GPTNeoXTokenizer"};
  ABSL_ASSIGN_OR_RETURN(const std::string ids, files.Text("vocab.json"));
  Status status;
  const auto put = [&](JsonPath path, const Json& id) {
    if (path.size() == 1) status = PutToken(id, {path[0].key}, vocabulary);
    return status.ok();
  };
  ABSL_RETURN_IF_ERROR(Within(ScanJson(ids, put), "vocab.json"));
  ABSL_RETURN_IF_ERROR(Within(status, "vocab.json"));
  ABSL_ASSIGN_OR_RETURN(const std::string merges, files.Text("merges.txt"));
  for (const std::string_view line :
       absl::StrSplit(merges, absl::ByAnyChar("\r\n"), absl::SkipEmpty())) {
    if (std::ssize(vocabulary.merges) == kMostTokens)
      return BadInput("merges.txt has more than ", kMostTokens, " merges");
    if (!line.starts_with("#version")) vocabulary.merges.emplace_back(line);
  }
  if (is_qwen || class_name == "GPT2Tokenizer") vocabulary.end = vocabulary.IdOf("<|endoftext|>");
  return vocabulary;
}

Status AddConfiguredTokens(const FileSet& files, const Json& config, Vocabulary& vocabulary) {
  ABSL_ASSIGN_OR_RETURN(const Json older, files.Object("added_tokens.json"));
  for (const auto& [text, id] : older.items())
    ABSL_RETURN_IF_ERROR(PutToken(id, {text, 0, Token::Kind::kUserDefined}, vocabulary));
  const Json newer = config.value("added_tokens_decoder", Json::object());
  for (const auto& [key, entry] : newer.items()) {
    int64_t id = -1;
    const Token token{
        ContentOf(&entry), 0,
        Flag(entry, "special", false) ? Token::Kind::kControl : Token::Kind::kUserDefined,
        Flag(entry, "lstrip", false), Flag(entry, "rstrip", false)};
    ABSL_RETURN_IF_ERROR(PutToken(absl::SimpleAtoi(key, &id) ? id : -1, token, vocabulary));
  }
  const auto mark = [&](std::optional<int64_t> id) {
    if (id && !vocabulary.tokens[*id].is_special())
      vocabulary.tokens[*id].kind = Token::Kind::kControl;
  };
  for (const auto& [role, id] : {std::pair{"bos_token", &vocabulary.begin},
                                 {"eos_token", &vocabulary.end},
                                 {"unk_token", &vocabulary.unknown},
                                 {"pad_token", &vocabulary.padding}}) {
    ABSL_ASSIGN_OR_RETURN(const std::string text, SpecialText(files, role));
    if (!text.empty()) *id = vocabulary.IdOf(text);
    mark(*id);
  }
  for (const char* key : {"additional_special_tokens", "extra_special_tokens"}) {
    for (const Json& token : config.value(key, Json::array()))
      mark(vocabulary.IdOf(ContentOf(&token)));
  }
  return OkStatus();
}

StatusOr<Vocabulary> ReadVocabulary(const FileSet& files, std::string_view class_name,
                                    std::vector<std::string>& warnings) {
  if (files.Has("vocab.json") && files.Has("merges.txt")) return ReadByteLevel(files, class_name);
  for (const std::string& name : std::views::keys(files.all())) {
    if (name == "tokenizer.model" || IsMistralSentencePiece(name))
      return ReadSentencePiece(files, name, class_name == "GemmaTokenizer", warnings);
  }
  if (!files.Has(kTekkenFile))
    return BadInput("there is neither a tokenizer.model, nor a vocab.json with a merges.txt");
  ABSL_ASSIGN_OR_RETURN(const std::string text, files.Text(kTekkenFile));
  if (FindChatTemplate(files).value_or("").empty())
    warnings.emplace_back(
        "Mistral's own format has no chat template; to chat, put a chat_template.jinja beside "
        "tekken.json");
  return Within(ReadTekken(text), kTekkenFile);
}

Status ConvertTokenizer(std::string_view model_type, const Json& config, FileSet& files,
                        std::vector<std::string>& warnings) {
  std::string class_name = ClassOf(config);
  if (class_name.empty()) {
    class_name = model_type.starts_with("qwen")    ? "Qwen2Tokenizer"
                 : model_type.starts_with("gemma") ? "GemmaTokenizer"
                                                   : "GPT2Tokenizer";
  }
  ABSL_ASSIGN_OR_RETURN(Vocabulary vocabulary, ReadVocabulary(files, class_name, warnings));
  ABSL_RETURN_IF_ERROR(AddConfiguredTokens(files, config, vocabulary));
  vocabulary.adds_space = Flag(config, "add_prefix_space", vocabulary.adds_space);
  vocabulary.adds_begin = Flag(config, "add_bos_token", vocabulary.adds_begin);
  vocabulary.adds_end = Flag(config, "add_eos_token", false);
  PutTokenizer(vocabulary, config, files);
  return OkStatus();
}

bool IsOfTokenizer(const std::string& name) {
  return name.starts_with("tokenizer") || name.starts_with("vocab") || name == "spiece.model" ||
         name == kTekkenFile || name.ends_with(".tiktoken");
}

}  // namespace

Status CompleteTokenizer(std::string_view model_type, FileSet& files,
                         std::vector<std::string>& warnings) {
  if (std::ranges::none_of(std::views::keys(files.all()), IsOfTokenizer)) return OkStatus();
  ABSL_ASSIGN_OR_RETURN(Json config, files.Object(kTokenizerConfigFile));
  if (!files.Has(kTokenizerFile)) {
    Status converted = ConvertTokenizer(model_type, config, files, warnings);
    if (!absl::IsInvalidArgument(converted)) return converted;
    warnings.push_back(StrCat("the bundle has no tokenizer.json, which onnxruntime-genai needs: ",
                              converted.message(), "; save the tokenizer with transformers"));
    return OkStatus();
  }
  if (std::ranges::count(kRuntimeClasses, ClassOf(config)) > 0) return OkStatus();
  config["tokenizer_class"] = kPlainTokenizerClass;
  files.Put(kTokenizerConfigFile, DumpJson(config));
  return OkStatus();
}

StatusOr<std::string> SpecialText(const FileSet& files, std::string_view role) {
  ABSL_ASSIGN_OR_RETURN(auto texts, SpecialTexts(files));
  return texts[std::string(role)];
}

StatusOr<std::map<std::string, std::string>> SpecialTexts(const FileSet& files) {
  std::map<std::string, std::string> texts;
  for (const char* file : {kTokenizerConfigFile, "special_tokens_map.json"}) {
    ABSL_ASSIGN_OR_RETURN(const Json config, files.Object(file));
    for (const Json& group : {config, config.value("extra_special_tokens", Json())}) {
      for (const auto& [role, token] : group.items()) {
        if (role.ends_with("_token") && !ContentOf(&token).empty())
          texts.emplace(role, ContentOf(&token));
      }
    }
  }
  return texts;
}

bool IsMistralSentencePiece(std::string_view file_name) {
  return file_name.starts_with("tokenizer.model.v");
}

StatusOr<TokenIndex> TokenIndex::Of(const FileSet& files, std::set<std::string> wanted) {
  TokenIndex index;
  if (!files.Has(kTokenizerFile)) return index;
  ABSL_ASSIGN_OR_RETURN(const std::string text, files.Text(kTokenizerFile));
  std::map<int64_t, Json> added;
  wanted.erase("");
  const auto visit = [&](JsonPath path, const Json& value) {
    if (path.size() == 3 && path[0].key == "added_tokens") {
      added[path[1].index][path[2].key] = value;
      if (path[2].key == "content" && value.is_string()) wanted.erase(value.get<std::string>());
    } else if (path.size() == 3 && path[1].key == "vocab") {
      if (value.is_number_integer() && wanted.erase(path[2].key) > 0)
        index.ids[path[2].key] = value.get<int64_t>();
      return added.empty() || !wanted.empty();
    }
    return true;
  };
  ABSL_RETURN_IF_ERROR(Within(ScanJson(text, visit), kTokenizerFile));
  for (const Json& token : std::views::values(added)) {
    for (const int64_t id : TokenIds(token, "id")) {
      index.added.insert(index.ids[ContentOf(&token)] = id);
      if (Flag(token, "special", false)) index.special.insert(id);
    }
  }
  return index;
}

}  // namespace npuc

#include "frontends/encoder/vocabularies.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "frontends/chat/tokenizer_files.h"
#include "frontends/chat/tokenizer_steps.h"
#include "frontends/chat/vocabulary.h"
#include "frontends/gguf/chat.h"
#include "frontends/gguf/settings.h"
#include "support/json_scan.h"
#include "support/utf8.h"

namespace npuc {
namespace {

// Finds a key in logarithmic time, as a vocabulary needs.
using SortedJson = nlohmann::json;

struct Framing {
  int64_t begin;
  int64_t end;
  int64_t unknown;
};

SortedJson PostProcessor(const char* type, int64_t begin, int64_t end) {
  return {{"type", type},
          {"cls", {"", begin}},
          {"sep", {"", end}},
          {"trim_offsets", true},
          {"add_prefix_space", false}};
}

Status PutWhole(SortedJson tokenizer, const char* post_processor, std::span<const Token> tokens,
                Framing framing, FileSet& files) {
  for (const int64_t id : {framing.begin, framing.end, framing.unknown}) {
    if (id < 0 || id >= std::ssize(tokens))
      return BadInput("its vocabulary lacks a token to begin or end a text, or for the unknown");
  }
  SortedJson& added = tokenizer["added_tokens"] = SortedJson::array();
  for (size_t id = 0; id < tokens.size(); ++id) {
    if (!tokens[id].is_added()) continue;
    added.push_back({{"id", id},
                     {"content", tokens[id].text},
                     {"single_word", false},
                     {"lstrip", tokens[id].text == "<mask>"},
                     {"rstrip", false},
                     {"normalized", false},
                     {"special", tokens[id].is_special()}});
  }
  SortedJson& around = tokenizer["post_processor"] =
      PostProcessor(post_processor, framing.begin, framing.end);
  around["cls"][0] = tokens[framing.begin].text;
  around["sep"][0] = tokens[framing.end].text;
  if (tokenizer["model"]["type"] == "WordPiece")
    tokenizer["model"]["unk_token"] = tokens[framing.unknown].text;
  tokenizer["version"] = "1.0";
  files.Put(kTokenizerFile, tokenizer.dump(-1, ' ', false, SortedJson::error_handler_t::replace));
  return OkStatus();
}

// `config` has the keys of a tokenizer_config.json.
Status PutWordPiece(std::span<const Token> tokens, Framing framing, const Json& config,
                    FileSet& files) {
  SortedJson vocabulary = SortedJson::object();
  for (size_t id = 0; id < tokens.size(); ++id) vocabulary[tokens[id].text] = id;
  const Json strips = config.value("strip_accents", Json());
  return PutWhole(
      {{"normalizer",
        {{"type", "BertNormalizer"},
         {"clean_text", true},
         {"handle_chinese_chars", config.value("tokenize_chinese_chars", Json()) != false},
         {"strip_accents", strips.is_boolean() ? SortedJson(strips == true) : SortedJson()},
         {"lowercase", config.value("do_lower_case", Json()) != false}}},
       {"pre_tokenizer", {{"type", "BertPreTokenizer"}}},
       {"model",
        {{"type", "WordPiece"},
         {"continuing_subword_prefix", "##"},
         {"max_input_chars_per_word", 100},
         {"vocab", std::move(vocabulary)}}}},
      "BertProcessing", tokens, framing, files);
}

class GgufVocabulary {
 public:
  explicit GgufVocabulary(const GgufFile& file)
      : file_(file), keys_(file.metadata.Prefixed("tokenizer.ggml.")) {
    const auto texts = file.string_lists.find("tokenizer.ggml.tokens");
    const std::span kinds = Numbers("token_type");
    const std::span scores = Numbers("scores");
    for (size_t id = 0; texts != file.string_lists.end() && id < texts->second.size(); ++id) {
      Token& token = tokens_.emplace_back(texts->second[id]);
      if (id < scores.size()) token.score = static_cast<float>(std::clamp(scores[id], -1e30, 1e30));
      if (id < kinds.size() && kinds[id] >= 1 && kinds[id] <= 6)
        token.kind = Token::Kind(int(kinds[id]));
    }
  }

  // Files have had two names for each of the tokens around a text.
  Framing FramingOr(Framing usual) const {
    return {keys_.Integer("cls_token_id", keys_.Integer("bos_token_id", usual.begin)),
            keys_.Integer("seperator_token_id", keys_.Integer("eos_token_id", usual.end)),
            keys_.Integer("unknown_token_id", usual.unknown)};
  }

  // llama.cpp marks the tokens that start a word, and not those that continue one.
  Status WriteWordPiece(FileSet& files) && {
    for (Token& token : tokens_) {
      const bool is_marker =
          token.is_added() ||
          (token.text.size() > 2 && token.text.starts_with('[') && token.text.ends_with(']'));
      token.text = token.text.starts_with(kSpaceMark) ? token.text.substr(kSpaceMark.size())
                   : is_marker                        ? token.text
                                                      : "##" + token.text;
    }
    const bool has_capitals = std::ranges::count(tokens_, "A", &Token::text) > 0;
    return PutWordPiece(tokens_, FramingOr({101, 102, 100}), {{"do_lower_case", !has_capitals}},
                        files);
  }

  Status WriteUnigram(FileSet& files) const {
    SortedJson vocabulary = SortedJson::array();
    for (const Token& token : tokens_) vocabulary.push_back({token.text, token.score});
    std::string table;
    for (const double byte : Numbers("precompiled_charsmap"))
      table += static_cast<char>(static_cast<int>(std::clamp(byte, -128., 255.)));
    SortedJson steps = SortedJson::array(
        {{{"type", "Metaspace"},
          {"replacement", kSpaceMark},
          {"prepend_scheme", keys_.Flag("add_space_prefix", true) ? "always" : "never"}}});
    if (keys_.Flag("remove_extra_whitespaces", true))
      steps.insert(steps.begin(), SortedJson{{"type", "WhitespaceSplit"}});
    const Framing framing = FramingOr({0, 2, 3});
    SortedJson tokenizer = {
        {"pre_tokenizer", {{"type", "Sequence"}, {"pretokenizers", steps}}},
        {"model",
         {{"type", "Unigram"}, {"unk_id", framing.unknown}, {"vocab", std::move(vocabulary)}}}};
    if (!table.empty())
      tokenizer["normalizer"] = {{"type", "Precompiled"},
                                 {"precompiled_charsmap", absl::Base64Escape(table)}};
    return PutWhole(std::move(tokenizer), "RobertaProcessing", tokens_, framing, files);
  }

 private:
  std::span<const double> Numbers(std::string_view key) const {
    const auto found = file_.number_lists.find(StrCat("tokenizer.ggml.", key));
    return found == file_.number_lists.end() ? std::span<const double>() : found->second;
  }

  const GgufFile& file_;
  Keys keys_;
  std::vector<Token> tokens_;
};

}  // namespace

Status ConvertWordPieceList(FileSet& files) {
  ABSL_ASSIGN_OR_RETURN(const std::string bytes, files.Text("vocab.txt"));
  ABSL_ASSIGN_OR_RETURN(const std::string text, Within(DecodeUtf8(bytes), "vocab.txt"));
  ABSL_ASSIGN_OR_RETURN(const Json config, files.Object(kTokenizerConfigFile));
  ABSL_ASSIGN_OR_RETURN(auto roles, SpecialTexts(files));
  Vocabulary vocabulary;
  for (const std::string_view line : absl::StrSplit(absl::StripSuffix(text, "\n"), '\n'))
    vocabulary.tokens.push_back({std::string(line)});
  const auto mark = [&](const char* role, const char* usual) {
    const int64_t id = vocabulary.IdOf(roles[role].empty() ? usual : roles[role]).value_or(-1);
    if (id >= 0) vocabulary.tokens[id].kind = Token::Kind::kControl;
    return id;
  };
  mark("pad_token", "[PAD]");
  mark("mask_token", "[MASK]");
  const Framing framing{mark("cls_token", "[CLS]"), mark("sep_token", "[SEP]"),
                        mark("unk_token", "[UNK]")};
  return Within(PutWordPiece(vocabulary.tokens, framing, config, files), "vocab.txt");
}

StatusOr<FileSet> TokenizerFilesOf(const GgufFile& file, int64_t vocabulary_size) {
  FileSet files;
  const std::string kind = file.metadata.Text("tokenizer.ggml.model", "");
  if (kind == "bert") {
    ABSL_RETURN_IF_ERROR(GgufVocabulary(file).WriteWordPiece(files));
    return files;
  }
  if (kind == "t5") {
    ABSL_RETURN_IF_ERROR(GgufVocabulary(file).WriteUnigram(files));
    return files;
  }
  // What a chat would lack is of no concern here.
  std::vector<std::string> of_chat;
  ABSL_ASSIGN_OR_RETURN(ChatSetup chat, ReadChatSetup(file, vocabulary_size, of_chat));
  const std::string architecture = file.metadata.Text(kArchitectureKey);
  if (!chat.files.Has(kTokenizerFile) || !architecture.ends_with("bert"))
    return std::move(chat.files);
  const Framing framing = GgufVocabulary(file).FramingOr({0, 2, 3});
  const char* type = architecture == "bert" ? "RobertaProcessing" : "BertProcessing";
  ABSL_RETURN_IF_ERROR(PutTokenizerMember(
      "post_processor", PostProcessor(type, framing.begin, framing.end), chat.files));
  return std::move(chat.files);
}

Status SettleEncoderTokenizer(bool lowercases, FileSet& files) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, files.Text(kTokenizerFile));
  // The library writes these members before the vocabulary, which is slow to scan.
  const std::string_view head = std::string_view(text).substr(0, text.find(R"("added_tokens")"));
  for (const char* key : {"truncation", "padding"}) {
    if (absl::StrContains(head, key) &&
        Within(FindMemberText(text, key), kTokenizerFile).value_or("null") != "null")
      ABSL_RETURN_IF_ERROR(PutTokenizerMember(key, nullptr, files));
  }
  if (!lowercases) return OkStatus();
  ABSL_ASSIGN_OR_RETURN(const std::string_view stated,
                        Within(FindMemberText(text, "normalizer"), kTokenizerFile));
  ABSL_ASSIGN_OR_RETURN(const Json normalizer,
                        Within(ParseJson(stated), kTokenizerFile, ": its normalizer"));
  Json steps = Json::array({{{"type", "Lowercase"}}});
  if (!normalizer.is_null()) steps.push_back(normalizer);
  return PutTokenizerMember("normalizer", {{"type", "Sequence"}, {"normalizers", steps}}, files);
}

}  // namespace npuc

#include "frontends/gguf/tokenizer.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <compare>

#include "frontends/gguf/word_splits.h"
#include "support/json.h"

namespace npuc {
namespace {

enum TokenType : uint8_t { kNormal = 1, kUnknown, kControl, kUserDefined, kUnused, kByte };

// SentencePiece's stand-in for a space.
constexpr std::string_view kSpace = "\u2581";

// Tokens that end a chat turn. Generation must stop at them even if the file's EOS is another
// token.
constexpr std::string_view kEndsOfTurns[] = {"<|eot_id|>", "<|eom_id|>",    "<|im_end|>",
                                             "<|end|>",    "<end_of_turn>", "<|endoftext|>"};

std::string Quoted(std::string_view text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

template <typename T>
std::span<const T> ListOf(const std::map<std::string, std::vector<T>>& lists,
                          std::string_view key) {
  const auto found = lists.find(StrCat("tokenizer.ggml.", key));
  return found == lists.end() ? std::span<const T>() : found->second;
}

class TokenizerWriter {
 public:
  explicit TokenizerWriter(const GgufFile& file)
      : file_(file),
        keys_(file.metadata.Prefixed("tokenizer.ggml.")),
        tokens_(ListOf(file.string_lists, "tokens")),
        types_(ListOf(file.number_lists, "token_type")),
        scores_(ListOf(file.number_lists, "scores")),
        is_byte_level_(keys_.Text("model", "") == "gpt2") {
    // If a token is listed twice, the later id wins.
    for (int64_t id = 0; id < std::ssize(tokens_); ++id) id_of_[tokens_[id]] = id;
  }

  StatusOr<Tokenizer> Write() {
    if (tokens_.empty()) return Tokenizer();
    if (!is_byte_level_ && keys_.Text("model") != "llama")
      keys_.Refuse("model", "npuc writes only gpt2 and llama tokenizers");
    if (!types_.empty() && types_.size() != tokens_.size())
      keys_.Refuse("token_type", "it must have a number for each token");
    if (!scores_.empty() && scores_.size() != tokens_.size())
      keys_.Refuse("scores", "it must have a number for each token");
    ABSL_RETURN_IF_ERROR(keys_.status());
    Json tokenizer = is_byte_level_ ? ByteLevel() : SentencePiece();
    AddTokensAround(tokenizer);
    Tokenizer result{{{"tokenizer.json", Complete(std::move(tokenizer))},
                      {"tokenizer_config.json", DumpJson(Config())}},
                     Special()};
    if (const std::string chat = ChatTemplate(); !chat.empty())
      result.files["chat_template.jinja"] = chat;
    ABSL_RETURN_IF_ERROR(keys_.status());
    return result;
  }

 private:
  bool Is(int64_t id, TokenType type) const {
    return (types_.empty() ? double{kNormal} : types_[id]) == static_cast<double>(type);
  }
  std::string ChatTemplate() const { return file_.metadata.Text("tokenizer.chat_template", ""); }

  std::optional<int64_t> IdOf(std::string_view role) const {
    // Early files state no ids for their special tokens, and use SentencePiece's default ids.
    const int64_t usual = is_byte_level_      ? -1
                          : role == "unknown" ? 0
                          : role == "bos"     ? 1
                          : role == "eos"     ? 2
                                              : -1;
    const int64_t id = keys_.Integer(StrCat(role, "_token_id"), usual);
    return id >= 0 && id < std::ssize(tokens_) ? std::optional(id) : std::nullopt;
  }

  Json TextOf(std::string_view role) const {
    return IdOf(role) ? Json(tokens_[*IdOf(role)]) : Json();
  }
  bool Adds(std::string_view role) const {
    return keys_.Flag(StrCat("add_", role, "_token"), role == "bos" && adds_bos_by_default_) &&
           IdOf(role);
  }

  SpecialTokens Special() const {
    SpecialTokens special{.begin = IdOf("bos"), .padding = IdOf("padding")};
    const auto add_end = [&](std::optional<int64_t> id) {
      if (id && std::ranges::count(special.ends, *id) == 0) special.ends.push_back(*id);
    };
    for (const char* role : {"eos", "eot", "eom"}) add_end(IdOf(role));
    for (const std::string_view text : kEndsOfTurns) {
      if (id_of_.contains(text) && Is(id_of_.at(text), kControl)) add_end(id_of_.at(text));
    }
    return special;
  }

  static Json ByteLevelStep(bool splits) {
    return {{"type", "ByteLevel"},
            {"add_prefix_space", false},
            {"trim_offsets", true},
            {"use_regex", splits}};
  }

  Json ByteLevel() {
    const WordSplit* split = FindWordSplit(keys_.Text("pre", ""));
    if (!split) {
      keys_.Refuse("pre", StrCat("npuc knows how to split words only for ", WordSplitNames()));
      return {};
    }
    adds_bos_by_default_ = split->adds_bos;
    Json steps = Json::array();
    if (split->isolates_digits) steps.push_back({{"type", "Digits"}, {"individual_digits", true}});
    if (!split->pattern.empty()) {
      steps.push_back({{"type", "Split"},
                       {"pattern", {{"Regex", split->pattern}}},
                       {"behavior", "Isolated"},
                       {"invert", false}});
    }
    steps.push_back(ByteLevelStep(split->pattern.empty()));
    for (const std::string& merge : ListOf(file_.string_lists, "merges")) {
      const std::string_view pair = merge;
      const size_t space = pair.find(' ', 1);
      if (space != std::string::npos) AddMerge(pair.substr(0, space), pair.substr(space + 1));
    }
    return {
        {"pre_tokenizer", {{"type", "Sequence"}, {"pretokenizers", steps}}},
        {"decoder", ByteLevelStep(true)},
        {"model",
         {{"type", "BPE"}, {"byte_fallback", false}, {"ignore_merges", split->ignores_merges}}}};
  }

  // SentencePiece has scores in place of merges: it joins the two neighbours that make the token
  // with the highest score. BPE does the same if each way to cut each token is a merge, in order of
  // score.
  void DeriveMerges() {
    constexpr size_t kLongestToken = 256;
    std::vector<int64_t> ids;
    for (int64_t id = 0; id < std::ssize(tokens_); ++id) {
      if (Is(id, kNormal) && tokens_[id].size() <= kLongestToken) ids.push_back(id);
    }
    if (!scores_.empty())
      std::ranges::stable_sort(
          ids, [&](int64_t a, int64_t b) { return std::strong_order(scores_[a], scores_[b]) > 0; });
    for (const int64_t id : ids) {
      const std::string_view token = tokens_[id];
      for (size_t cut = 1; cut < token.size(); ++cut)
        AddMerge(token.substr(0, cut), token.substr(cut));
    }
  }

  Json SentencePiece() {
    adds_bos_by_default_ = true;
    DeriveMerges();
    const auto replace = [](std::string_view from, std::string_view to) {
      return Json{{"type", "Replace"}, {"pattern", {{"String", from}}}, {"content", to}};
    };
    Json normalizers = Json::array({replace(" ", kSpace)});
    Json decoders =
        Json::array({replace(kSpace, " "), {{"type", "ByteFallback"}}, {{"type", "Fuse"}}});
    if (keys_.Flag("add_space_prefix", true)) {
      normalizers.insert(normalizers.begin(), Json{{"type", "Prepend"}, {"prepend", kSpace}});
      decoders.push_back({{"type", "Strip"}, {"content", " "}, {"start", 1}, {"stop", 0}});
    }
    return {{"normalizer", {{"type", "Sequence"}, {"normalizers", normalizers}}},
            {"decoder", {{"type", "Sequence"}, {"decoders", decoders}}},
            {"model",
             {{"type", "BPE"},
              {"unk_token", TextOf("unknown")},
              {"fuse_unk", true},
              {"byte_fallback", true}}}};
  }

  void AddMerge(std::string_view first, std::string_view second) {
    if (!id_of_.contains(first) || !id_of_.contains(second) ||
        !id_of_.contains(StrCat(first, second)))
      return;
    absl::StrAppend(&merges_, merges_.empty() ? "" : ",", "[", Quoted(first), ",", Quoted(second),
                    "]");
  }

  // Adds the post-processor that puts BOS and EOS around a text.
  void AddTokensAround(Json& tokenizer) const {
    Json special = Json::object();
    const auto sequence = [&](const char* name, int type) {
      Json parts = Json::array({{{"Sequence", {{"id", name}, {"type_id", type}}}}});
      for (const std::string_view role : {"bos", "eos"}) {
        if (!Adds(role)) continue;
        const std::string& text = tokens_[*IdOf(role)];
        parts.insert(role == "bos" ? parts.begin() : parts.end(),
                     Json{{"SpecialToken", {{"id", text}, {"type_id", type}}}});
        special[text] = {{"id", text}, {"ids", {*IdOf(role)}}, {"tokens", {text}}};
      }
      return parts;
    };
    const Json single = sequence("A", 0);
    Json pair = single;
    for (const Json& part : sequence("B", 1)) pair.push_back(part);
    tokenizer["post_processor"] = {{"type", "TemplateProcessing"},
                                   {"single", single},
                                   {"pair", pair},
                                   {"special_tokens", special}};
  }

  // Returns the text of tokenizer.json. The vocabulary and the merges are written directly as text,
  // since they would take ten times the memory as JSON values.
  std::string Complete(Json tokenizer) const {
    std::string added;
    std::string vocabulary;
    for (int64_t id = 0; id < std::ssize(tokens_); ++id) {
      if (id_of_.at(tokens_[id]) != id) continue;
      absl::StrAppend(&vocabulary, vocabulary.empty() ? "" : ",", Quoted(tokens_[id]), ":", id);
      const bool is_special = Is(id, kControl) || Is(id, kUnknown);
      if (!is_special && !Is(id, kUserDefined)) continue;
      absl::StrAppend(
          &added, added.empty() ? "" : ",", R"({"id":)", id, R"(,"content":)", Quoted(tokens_[id]),
          R"(,"single_word":false,"lstrip":false,"rstrip":false,"normalized":false,"special":)",
          is_special ? "true}" : "false}");
    }
    const auto members = [](const Json& object) {
      const std::string text = object.dump(-1, ' ', false, Json::error_handler_t::replace);
      return text.substr(1, text.size() - 2);
    };
    const Json model = std::move(tokenizer["model"]);
    tokenizer.erase("model");
    return StrCat(R"({"version":"1.0","added_tokens":[)", added, "],", members(tokenizer),
                  R"(,"model":{)", members(model), R"(,"vocab":{)", vocabulary, R"(},"merges":[)",
                  merges_, "]}}\n");
  }

  Json Config() const {
    Json config = {{"tokenizer_class", is_byte_level_ ? "GPT2Tokenizer" : "LlamaTokenizer"},
                   {"add_bos_token", Adds("bos")},
                   {"add_eos_token", Adds("eos")},
                   {"clean_up_tokenization_spaces", false},
                   {"bos_token", TextOf("bos")},
                   {"eos_token", TextOf("eos")},
                   {"unk_token", TextOf("unknown")},
                   {"pad_token", TextOf("padding")}};
    if (!is_byte_level_)
      config.update({{"legacy", true}, {"add_prefix_space", keys_.Flag("add_space_prefix", true)}});
    if (const std::string chat = ChatTemplate(); !chat.empty()) config["chat_template"] = chat;
    return config;
  }

  const GgufFile& file_;
  Keys keys_;
  std::span<const std::string> tokens_;
  std::span<const double> types_;
  std::span<const double> scores_;
  bool is_byte_level_;
  bool adds_bos_by_default_ = false;
  absl::flat_hash_map<std::string_view, int64_t> id_of_;
  // The merges as JSON text, without the brackets around the list.
  std::string merges_;
};

}  // namespace

StatusOr<Tokenizer> ReadTokenizer(const GgufFile& file) { return TokenizerWriter(file).Write(); }

}  // namespace npuc

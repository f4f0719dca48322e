#include "frontends/chat/vocabulary.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <compare>

#include "frontends/chat/tokenizer_steps.h"

namespace npuc {
namespace {

std::string Compact(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json ByteLevelStep(bool splits, bool adds_space = false) {
  return {{"type", "ByteLevel"},
          {"add_prefix_space", adds_space},
          {"trim_offsets", true},
          {"use_regex", splits}};
}

Json TextOf(const Vocabulary& vocabulary, std::optional<int64_t> id) {
  return id ? Json(vocabulary.tokens[*id].text) : Json();
}

class TokenizerWriter {
 public:
  explicit TokenizerWriter(const Vocabulary& vocabulary)
      : vocabulary_(vocabulary), tokens_(vocabulary.tokens) {
    for (int64_t id = 0; id < std::ssize(tokens_); ++id) id_of_[tokens_[id].text] = id;
  }

  std::string Write() && {
    if (vocabulary_.merges.empty()) DeriveMerges();
    for (const std::string_view pair : vocabulary_.merges) {
      const size_t space = pair.find(' ', 1);
      if (space != std::string::npos) AddMerge(pair.substr(0, space), pair.substr(space + 1));
    }
    Json tokenizer = vocabulary_.split ? ByteLevel(*vocabulary_.split) : SentencePiece();
    AddTokensAround(tokenizer);
    return Complete(std::move(tokenizer));
  }

 private:
  Json ByteLevel(const WordSplit& split) {
    Json steps = Json::array();
    for (const std::string_view pattern :
         {split.first_cuts[0], split.first_cuts[1], split.pattern}) {
      if (!pattern.empty()) steps.push_back(SplitBy(pattern));
    }
    steps.push_back(ByteLevelStep(split.pattern.empty(), vocabulary_.adds_space));
    Json tokenizer = {
        {"pre_tokenizer", {{"type", "Sequence"}, {"pretokenizers", steps}}},
        {"decoder", ByteLevelStep(true)},
        {"model",
         {{"type", "BPE"}, {"byte_fallback", false}, {"ignore_merges", split.ignores_merges}}}};
    if (vocabulary_.composes_unicode) tokenizer["normalizer"] = {{"type", "NFC"}};
    return tokenizer;
  }

  // SentencePiece has scores in place of merges: it joins the two neighbours that make the token
  // with the highest score. BPE does the same if each way to cut each token is a merge, in order of
  // score.
  void DeriveMerges() {
    constexpr size_t kLongestToken = 256;
    std::vector<const Token*> joined;
    for (const Token& token : tokens_) {
      if (token.kind == Token::Kind::kNormal && token.text.size() <= kLongestToken)
        joined.push_back(&token);
    }
    std::ranges::stable_sort(joined, [](const Token* a, const Token* b) {
      return std::strong_order(a->score, b->score) > 0;
    });
    for (const Token* token : joined) {
      const std::string_view text = token->text;
      for (size_t cut = 1; cut < text.size(); ++cut)
        AddMerge(text.substr(0, cut), text.substr(cut));
    }
  }

  Json SentencePiece() {
    const auto replace = [](std::string_view from, std::string_view to) {
      return Json{{"type", "Replace"}, {"pattern", {{"String", from}}}, {"content", to}};
    };
    Json normalizers = Json::array({replace(" ", kSpaceMark)});
    Json decoders =
        Json::array({replace(kSpaceMark, " "), {{"type", "ByteFallback"}}, {{"type", "Fuse"}}});
    if (vocabulary_.adds_space) {
      normalizers.insert(normalizers.begin(), Json{{"type", "Prepend"}, {"prepend", kSpaceMark}});
      decoders.push_back({{"type", "Strip"}, {"content", " "}, {"start", 1}, {"stop", 0}});
    }
    return {{"normalizer", {{"type", "Sequence"}, {"normalizers", normalizers}}},
            {"decoder", {{"type", "Sequence"}, {"decoders", decoders}}},
            {"model",
             {{"type", "BPE"},
              {"unk_token", TextOf(vocabulary_, vocabulary_.unknown)},
              {"fuse_unk", true},
              {"byte_fallback", true}}}};
  }

  void AddMerge(std::string_view first, std::string_view second) {
    if (!id_of_.contains(first) || !id_of_.contains(second) ||
        !id_of_.contains(StrCat(first, second)))
      return;
    absl::StrAppend(&merges_, merges_.empty() ? "" : ",", "[", Compact(first), ",", Compact(second),
                    "]");
  }

  // Adds the post-processor that puts BOS and EOS around a text.
  void AddTokensAround(Json& tokenizer) const {
    Json special = Json::object();
    const auto sequence = [&](const char* name, int type) {
      Json parts = Json::array({{{"Sequence", {{"id", name}, {"type_id", type}}}}});
      const auto add = [&](const Json::iterator& place, int64_t id) {
        const std::string& text = tokens_[id].text;
        parts.insert(place, Json{{"SpecialToken", {{"id", text}, {"type_id", type}}}});
        special[text] = {{"id", text}, {"ids", {id}}, {"tokens", {text}}};
      };
      if (vocabulary_.adds_begin && vocabulary_.begin) add(parts.begin(), *vocabulary_.begin);
      if (vocabulary_.adds_end && vocabulary_.end) add(parts.end(), *vocabulary_.end);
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
    std::string all;
    for (int64_t id = 0; id < std::ssize(tokens_); ++id) {
      const Token& token = tokens_[id];
      if (id_of_.at(token.text) != id) continue;
      absl::StrAppend(&all, all.empty() ? "" : ",", Compact(token.text), ":", id);
      if (!token.is_added()) continue;
      absl::StrAppend(&added, added.empty() ? "" : ",",
                      Compact({{"id", id},
                               {"content", token.text},
                               {"single_word", false},
                               {"lstrip", token.strips_left},
                               {"rstrip", token.strips_right},
                               {"normalized", false},
                               {"special", token.is_special()}}));
    }
    const auto members = [](const Json& object) {
      const std::string text = Compact(object);
      return text.substr(1, text.size() - 2);
    };
    const Json model = std::move(tokenizer["model"]);
    tokenizer.erase("model");
    return StrCat(R"({"version":"1.0","added_tokens":[)", added, "],", members(tokenizer),
                  R"(,"model":{)", members(model), R"(,"vocab":{)", all, R"(},"merges":[)", merges_,
                  "]}}\n");
  }

  const Vocabulary& vocabulary_;
  std::span<const Token> tokens_;
  // If a token is listed twice, the later id wins.
  absl::flat_hash_map<std::string_view, int64_t> id_of_;
  // The merges as JSON text, without the brackets around the list.
  std::string merges_;
};

}  // namespace

std::optional<int64_t> Vocabulary::IdOf(std::string_view text) const {
  const auto found = std::ranges::find(tokens.rbegin(), tokens.rend(), text, &Token::text);
  return found == tokens.rend() ? std::nullopt : std::optional(tokens.rend() - found - 1);
}

void PutTokenizer(const Vocabulary& vocabulary, Json config, FileSet& files) {
  config.update({{"tokenizer_class", kPlainTokenizerClass},
                 {"add_bos_token", vocabulary.adds_begin && vocabulary.begin},
                 {"add_eos_token", vocabulary.adds_end && vocabulary.end},
                 {"clean_up_tokenization_spaces", false},
                 {"bos_token", TextOf(vocabulary, vocabulary.begin)},
                 {"eos_token", TextOf(vocabulary, vocabulary.end)},
                 {"unk_token", TextOf(vocabulary, vocabulary.unknown)},
                 {"pad_token", TextOf(vocabulary, vocabulary.padding)}});
  if (!vocabulary.split)
    config.update({{"legacy", true}, {"add_prefix_space", vocabulary.adds_space}});
  files.Put(kTokenizerFile, TokenizerWriter(vocabulary).Write());
  files.Put(kTokenizerConfigFile, DumpJson(config));
}

}  // namespace npuc

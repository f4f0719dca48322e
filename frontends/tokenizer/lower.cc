#include "frontends/tokenizer/lower.h"

#include <algorithm>

#include "frontends/tokenizer/added_tokens.h"
#include "frontends/tokenizer/bpe_tables.h"
#include "frontends/tokenizer/text_steps.h"

namespace npuc {
namespace {

// The parts of a TemplateProcessing's "single" or "pair", which must hold so many `texts`.
StatusOr<std::vector<PairPart>> TemplateParts(const Json& step, const char* key, int texts) {
  std::vector<PairPart> parts;
  for (const Json& part : step.at(key)) {
    if (part.contains("Sequence")) {
      parts.push_back({PairPart::kText, part.at("Sequence").value("type_id", 0)});
      continue;
    }
    const Json& token = part.at("SpecialToken");
    for (const Json& id :
         step.at("special_tokens").at(token.at("id").get<std::string>()).at("ids")) {
      ABSL_ASSIGN_OR_RETURN(const int32_t known, Within(TokenIdOf(id), "a special token"));
      parts.push_back({known, token.value("type_id", 0)});
    }
  }
  if (const auto count = std::ranges::count(parts, PairPart::kText, &PairPart::id); count != texts)
    return BadInput("its template holds the text ", count, " times");
  return parts;
}

// Each post-processor wraps the result of the post-processors before it.
Status AddPostProcessor(const Json& step, const std::string& type, TokenizerPipeline& pipeline) {
  constexpr int32_t kText = PairPart::kText;
  std::vector<PairPart> single;
  if (type == "TemplateProcessing") {
    ABSL_ASSIGN_OR_RETURN(single, TemplateParts(step, "single", 1));
    // A chat model's file may have any template for pairs, since nothing uses it.
    if (step.contains("pair"))
      pipeline.pair = TemplateParts(step, "pair", 2).value_or(pipeline.pair);
  } else if (type == "RobertaProcessing" || type == "BertProcessing") {
    ABSL_ASSIGN_OR_RETURN(const int32_t cls, Within(TokenIdOf(step.at("cls").at(1)), "its cls"));
    ABSL_ASSIGN_OR_RETURN(const int32_t sep, Within(TokenIdOf(step.at("sep").at(1)), "its sep"));
    pipeline.pair = single = {{cls, 0}, {kText, 0}, {sep, 0}};
    const int32_t second = type == "BertProcessing" ? 1 : 0;
    if (second == 0) pipeline.pair.push_back({sep, 0});
    pipeline.pair.insert(pipeline.pair.end(), {{kText, second}, {sep, second}});
  } else {
    return type == "ByteLevel" ? OkStatus() : UnsupportedStep();
  }
  const auto text = std::ranges::find(single, kText, &PairPart::id);
  for (auto part = text; part != single.begin();)
    pipeline.prefix.insert(pipeline.prefix.begin(), (--part)->id);
  for (auto part = text + 1; part != single.end(); ++part) pipeline.suffix.push_back(part->id);
  return OkStatus();
}

Status AddBpe(const TokenizerJson& source, const Json& model, TokenizerPipeline& pipeline) {
  for (const char* key : {"dropout", "continuing_subword_prefix", "end_of_word_suffix"}) {
    const Json value = model.value(key, Json());
    if (!value.is_null() && value != Json("") && value != 0)
      return Within(UnsupportedStep(), "the model's ", key);
  }
  const bool is_byte_level =
      std::ranges::count(pipeline.steps, TextStep::Kind::kBytesToChars, &TextStep::kind) > 0;
  ABSL_ASSIGN_OR_RETURN(pipeline.model, MakeBpeTables(source, is_byte_level));
  if (model.value("ignore_merges", Json()) != true) return OkStatus();
  for (int32_t id = 0; id < std::ssize(source.vocabulary); ++id) {
    if (!source.vocabulary[id].empty()) pipeline.whole_words.Add(source.vocabulary[id], id);
  }
  return OkStatus();
}

StringTable TokensById(const TokenizerJson& source) {
  StringTable tokens;
  for (const std::string& token : source.vocabulary)
    tokens.Add(token.empty() ? BpeTables::kUnused : token);
  return tokens;
}

Status AddWordPiece(const TokenizerJson& source, const Json& model, TokenizerPipeline& pipeline) {
  const std::string name = model.at("unk_token");
  const auto unknown = std::ranges::find(source.vocabulary, name);
  if (unknown == source.vocabulary.end()) return BadInput("its vocabulary lacks '", name, "'");
  // A word that is too long becomes a noncharacter, which no vocabulary has.
  const int64_t longest =
      std::clamp<int64_t>(model.value("max_input_chars_per_word", 100), 1, 1000);
  pipeline.steps.push_back(
      {TextStep::Kind::kReplace, StrCat("(?s)\\A.{", longest + 1, ",}"), "\U0010FFFF"});
  pipeline.model = WordPieceTables{TokensById(source), model.at("continuing_subword_prefix"),
                                   static_cast<int32_t>(unknown - source.vocabulary.begin())};
  return OkStatus();
}

Status AddUnigram(const TokenizerJson& source, const Json& model, TokenizerPipeline& pipeline) {
  if (model.value("byte_fallback", false))
    return Within(UnsupportedStep(), "the model Unigram with byte_fallback");
  const StatusOr<int32_t> unknown = TokenIdOf(model.value("unk_id", Json()));
  if (!unknown.ok() || *unknown >= std::ssize(source.scores) ||
      source.scores.size() != source.vocabulary.size())
    return BadInput("the model Unigram needs an unk_id, and a score for each token");
  pipeline.model = UnigramTables{TokensById(source), source.scores, *unknown};
  return OkStatus();
}

Status AddVocabulary(const TokenizerJson& source, TokenizerPipeline& pipeline) {
  if (source.vocabulary.empty()) return BadInput("its vocabulary is empty");
  const Json& model = source.settings.at("model");
  // The oldest files state no type.
  const std::string type =
      model.value("type", !source.scores.empty()                       ? "Unigram"
                          : model.contains("max_input_chars_per_word") ? "WordPiece"
                                                                       : "BPE");
  if (type == "BPE") return AddBpe(source, model, pipeline);
  if (type == "WordPiece") return AddWordPiece(source, model, pipeline);
  if (type == "Unigram") return AddUnigram(source, model, pipeline);
  return Within(UnsupportedStep(), "the model ", type);
}

bool DeletesText(const TextStep& step) {
  return step.kind == TextStep::Kind::kMapCharacters ||
         (step.kind == TextStep::Kind::kReplace && step.replacement.empty());
}

Status LowerInto(TokenizerPipeline& pipeline, const TokenizerJson& source) {
  const Json& settings = source.settings;
  ABSL_ASSIGN_OR_RETURN(const std::vector<TextStep> normalizer, LowerNormalizer(settings));
  ABSL_ASSIGN_OR_RETURN(const std::vector<TextStep> pre_tokenizer, LowerPreTokenizer(settings));
  ABSL_ASSIGN_OR_RETURN(pipeline.added_tokens, ReadAddedTokens(settings, normalizer));
  const std::vector<AddedToken>& added = pipeline.added_tokens;
  std::vector<TextStep>& steps = pipeline.steps;
  steps.push_back(FindRawTokens(added));
  steps.insert(steps.end(), normalizer.begin(), normalizer.end());
  // OpenVINO's RegexSplit gives undefined ranges for a text that has pieces, but no bytes left in
  // them.
  if (std::ranges::any_of(added, &AddedToken::is_normalized) ||
      std::ranges::any_of(normalizer, DeletesText))
    steps.push_back(FindNormalizedTokens(added));
  steps.insert(steps.end(), pre_tokenizer.begin(), pre_tokenizer.end());
  ABSL_RETURN_IF_ERROR(AddVocabulary(source, pipeline));
  return ForEachStep(settings, "post_processor", "processors",
                     [&](const Json& step, const std::string& type) {
                       return AddPostProcessor(step, type, pipeline);
                     });
}

}  // namespace

StatusOr<TokenizerPipeline> LowerTokenizer(const TokenizerJson& source) {
  TokenizerPipeline pipeline;
  ABSL_RETURN_IF_ERROR(WithinTokenizerJson([&] { return LowerInto(pipeline, source); }));
  return pipeline;
}

StatusOr<TokenizerPipeline> LowerTokenizer(const FileSet& files) {
  ABSL_ASSIGN_OR_RETURN(const TokenizerJson source, ReadTokenizerJson(files));
  return LowerTokenizer(source);
}

}  // namespace npuc

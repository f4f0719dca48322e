#include "frontends/tokenizer/text_encoder.h"

#include "frontends/tokenizer/lower.h"
#include "frontends/tokenizer/oniguruma.h"
#include "support/utf8.h"

namespace npuc {
namespace {

std::string_view LastCharacter(std::string_view text) {
  size_t size = 1;
  while ((text[text.size() - size] & 0xC0) == 0x80) ++size;
  return text.substr(text.size() - size);
}

bool StartsWith(const Pcre& pattern, std::string_view text) {
  return !text.empty() && pattern.Find(FirstCharacter(text)).value_or(std::nullopt).has_value();
}

bool EndsWith(const Pcre& pattern, std::string_view text) {
  return !text.empty() && StartsWith(pattern, LastCharacter(text));
}

}  // namespace

StatusOr<TextEncoder> TextEncoder::Open(const FileSet& files) {
  ABSL_ASSIGN_OR_RETURN(TokenizerPipeline lowered, LowerTokenizer(files));
  TextEncoder encoder;
  encoder.pipeline_ = std::make_unique<TokenizerPipeline>(std::move(lowered));
  const TokenizerPipeline& pipeline = *encoder.pipeline_;
  ABSL_ASSIGN_OR_RETURN(encoder.steps_,
                        Within(CompiledStep::OfEach(pipeline.steps), kTokenizerFile));
  ABSL_ASSIGN_OR_RETURN(encoder.word_character_, Pcre::Compile(StrCat("[", kWordCharacters, "]")));
  ABSL_ASSIGN_OR_RETURN(encoder.white_space_, Pcre::Compile(kWhiteSpace));
  for (const AddedToken& token : pipeline.added_tokens)
    encoder.added_[static_cast<uint8_t>(token.text[0])].push_back(&token);
  for (size_t i = 0; i < pipeline.whole_words.ids.size(); ++i)
    encoder.whole_words_[pipeline.whole_words.texts[i]] = pipeline.whole_words.ids[i];
  encoder.subwords_ =
      std::visit([](const auto& tables) { return SubwordsOf(tables); }, pipeline.model);
  return encoder;
}

void TextEncoder::FindAddedTokens(std::string_view text, bool normalized,
                                  std::vector<Piece>& pieces) const {
  size_t done = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::span candidates = added_[static_cast<uint8_t>(text[at])];
    const auto found = std::ranges::find_if(candidates, [&](const AddedToken* each) {
      return each->is_normalized == normalized && text.substr(at).starts_with(each->text);
    });
    if (found == candidates.end()) continue;
    const AddedToken& token = **found;
    std::string_view before = text.substr(done, at - done);
    std::string_view after = text.substr(at + token.text.size());
    if (token.is_single_word &&
        (EndsWith(*word_character_, text.substr(0, at)) || StartsWith(*word_character_, after)))
      continue;
    while (token.strips_left && EndsWith(*white_space_, before))
      before.remove_suffix(LastCharacter(before).size());
    while (token.strips_right && StartsWith(*white_space_, after))
      after.remove_prefix(FirstCharacter(after).size());
    if (!before.empty()) pieces.push_back({std::string(before)});
    pieces.push_back({"", token.id});
    done = text.size() - after.size();
    at = done - 1;
  }
  if (done < text.size()) pieces.push_back({std::string(text.substr(done))});
}

StatusOr<std::vector<int32_t>> TextEncoder::Encode(std::string_view text) const {
  using enum TextStep::Kind;
  if (!IsUtf8(text)) return BadInput("it is not UTF-8 text");
  std::vector<Piece> pieces = {{std::string(text)}};
  for (const CompiledStep& step : steps_) {
    std::vector<Piece> next;
    const auto keep = [&](std::string_view part) { next.push_back({std::string(part)}); };
    for (Piece& piece : pieces) {
      if (piece.id || (step.kind() == kPrefixFirstPiece && &piece != &pieces.front())) {
        next.push_back(std::move(piece));
      } else if (step.kind() == kFindAddedTokens) {
        FindAddedTokens(piece.text, /*normalized=*/&step != &steps_.front(), next);
      } else if (step.splits()) {
        ABSL_RETURN_IF_ERROR(step.Split(piece.text, keep));
      } else {
        ABSL_RETURN_IF_ERROR(step.Change(piece.text));
        if (!piece.text.empty()) next.push_back(std::move(piece));
      }
    }
    pieces = std::move(next);
  }
  std::vector<int32_t> ids;
  for (const auto& [word, id] : pieces) {
    const auto whole = whole_words_.find(word);
    if (id || whole != whole_words_.end()) {
      ids.push_back(id ? *id : whole->second);
    } else {
      subwords_(word, ids);
    }
  }
  return ids;
}

}  // namespace npuc

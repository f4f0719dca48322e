#include "exec/encoder/sequences.h"

#include <absl/strings/str_join.h>

namespace npuc {
namespace {

// The library's "longest_first": the longer text loses tokens first, and keeps the odd one.
void ShareRoom(int64_t room, int64_t& first, int64_t& second) {
  if (first + second <= room) return;
  int64_t& shorter = first > second ? second : first;
  int64_t& longer = first > second ? first : second;
  shorter = std::min(shorter, room / 2);
  longer = room - shorter;
}

}  // namespace

StatusOr<SequenceMaker> SequenceMaker::Open(const EncoderSetup& setup, const FileSet& files,
                                            int64_t length,
                                            const std::optional<std::string>& prompt) {
  if (!files.Has(kTokenizerFile))
    return BadInput("the model has no ", kTokenizerFile, ", so it takes no text");
  const std::string name = prompt.value_or(setup.default_prompt);
  if (!name.empty() && !setup.prompts.contains(name)) {
    return BadInput("the model has no prompt '", name, "'",
                    setup.prompts.empty()
                        ? ", nor any other"
                        : ", only " + absl::StrJoin(std::views::keys(setup.prompts), ", "));
  }
  ABSL_ASSIGN_OR_RETURN(TextEncoder tokenizer, TextEncoder::Open(files));
  SequenceMaker maker(std::move(tokenizer), setup.ranks, length);
  const TokenizerPipeline& pipeline = maker.tokenizer_.pipeline();
  if (!setup.frames.empty()) {
    if (setup.frames.contains(name)) maker.frame_ = setup.frames.at(name);
    if (maker.frame_.size() != (setup.ranks ? 3 : 2))
      return BadInput("the model has no frame for the prompt '", name, "'");
    ABSL_ASSIGN_OR_RETURN(const auto ending, maker.tokenizer_.Encode(maker.frame_.back()));
    maker.kept_ = std::ssize(ending);
  } else {
    if (!name.empty()) maker.prompt_ = setup.prompts.at(name);
    for (const int32_t id : pipeline.prefix) maker.parts_.push_back({id, 0});
    maker.parts_.push_back({PairPart::kText, 0});
    for (const int32_t id : pipeline.suffix) maker.parts_.push_back({id, 0});
    if (setup.ranks) maker.parts_ = pipeline.pair;
    maker.kept_ = std::ssize(maker.parts_) - (setup.ranks ? 2 : 1);
  }
  if (maker.kept_ >= length)
    return BadInput(length,
                    " tokens leave no room for a text; compile with a longer --max-seq-len");
  if (!setup.pools_prompt && !maker.prompt_.empty()) {
    ABSL_ASSIGN_OR_RETURN(const auto own, maker.tokenizer_.Encode(maker.prompt_));
    maker.unpooled_ = std::ssize(pipeline.prefix) + std::ssize(own);
  }
  return maker;
}

StatusOr<TokenSequence> SequenceMaker::InFrame(std::string_view query,
                                               std::string_view text) const {
  ABSL_ASSIGN_OR_RETURN(const auto ids,
                        tokenizer_.Encode(StrCat(frame_[0], ranks_ ? StrCat(query, frame_[1]) : "",
                                                 text, frame_.back())));
  TokenSequence sequence{.ids = {ids.begin(), ids.end()},
                         .cut = std::max<int64_t>(std::ssize(ids) - length_, 0)};
  sequence.ids.erase(sequence.ids.end() - kept_ - sequence.cut, sequence.ids.end() - kept_);
  return sequence;
}

StatusOr<TokenSequence> SequenceMaker::Make(std::string_view query, std::string_view text) const {
  if (!frame_.empty()) return InFrame(query, text);
  std::array<std::vector<int32_t>, 2> texts;
  ABSL_ASSIGN_OR_RETURN(texts[0], tokenizer_.Encode(StrCat(prompt_, ranks_ ? query : text)));
  ABSL_ASSIGN_OR_RETURN(texts[1], tokenizer_.Encode(ranks_ ? text : ""));
  std::array counts = {static_cast<int64_t>(texts[0].size()),
                       static_cast<int64_t>(texts[1].size())};
  ShareRoom(length_ - kept_, counts[0], counts[1]);
  TokenSequence sequence{
      .ids = {},
      .unpooled = unpooled_,
      .cut = std::ssize(texts[0]) + std::ssize(texts[1]) - counts[0] - counts[1]};
  size_t next = 0;
  for (const auto& [id, type] : parts_) {
    if (id == PairPart::kText) {
      sequence.ids.insert(sequence.ids.end(), texts[next].begin(),
                          texts[next].begin() + counts[next]);
      ++next;
    } else {
      sequence.ids.push_back(id);
    }
    sequence.types.resize(sequence.ids.size(), type);
  }
  return sequence;
}

}  // namespace npuc

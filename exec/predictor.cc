#include "exec/predictor.h"

#include <algorithm>

#include "ir/extract.h"
#include "ir/gelu_experts.h"

namespace npuc {

StatusOr<Predictor> Predictor::Open(Executable executable, int64_t max_seq_len) {
  max_seq_len = std::max(max_seq_len, executable.context_length);
  FitRotaryTables(*executable.model.graph, max_seq_len);
  ExpandGeluExperts(executable.model);
  std::optional<OverflowWatch> watch;
  if (executable.stands_for_fp16) watch.emplace(executable.model);
  ABSL_ASSIGN_OR_RETURN(Session session,
                        Session::OpenMapped(Clone(executable.model), executable.setup));
  return Predictor(std::move(executable), std::move(watch), std::move(session), max_seq_len);
}

Status Predictor::Restart(int64_t length) {
  const CallingConvention& convention = *executable_.convention;
  cached_.clear();
  room_ = std::min(convention.CacheCapacityFor(length), max_seq_len_);
  ABSL_ASSIGN_OR_RETURN(states_, convention.StartStates(*executable_.model.graph, room_));
  for (const CarriedState& state : states_) {
    ABSL_ASSIGN_OR_RETURN(pasts_[state.past], Array::Read(state.first));
  }
  return OkStatus();
}

StatusOr<Array> Predictor::Append(std::span<const int64_t> tokens) {
  ABSL_ASSIGN_OR_RETURN(Arrays given,
                        executable_.convention->FeedsFor(*executable_.model.graph,
                                                         {tokens, std::ssize(cached_), room_}));
  Feeds feeds;
  for (const Arrays* arrays : {&given, &pasts_}) {
    for (const auto& [name, array] : *arrays) feeds[name] = &array;
  }
  ABSL_ASSIGN_OR_RETURN(Arrays results, session_.Run(feeds));
  if (watch_) watch_->See(results);
  for (const CarriedState& state : states_) pasts_[state.past] = std::move(results[state.present]);
  cached_.insert(cached_.end(), tokens.begin(), tokens.end());
  return std::move(results[kLogitsName]);
}

size_t Predictor::NextCallLength(size_t length) const {
  // A model with no states has to see all tokens each time. Otherwise, each token's logits take
  // memory, and longer calls are hardly faster.
  size_t count = states_.empty() ? length : 64;
  // A call chooses LongRoPE's factors by where it ends, so the first must reach past the switch.
  if (cached_.empty() && HasLongFactors(length))
    count = std::max<size_t>(count, executable_.rope_switch + 1);
  if (const size_t limit = executable_.convention->longest_call(); limit > 0)
    count = std::min(count, limit);
  return std::min(count, length - cached_.size());
}

StatusOr<std::vector<float>> Predictor::Next(std::span<const int64_t> tokens) {
  const bool extends = !states_.empty() && tokens.size() > cached_.size() &&
                       std::ssize(tokens) <= room_ &&
                       HasLongFactors(cached_.size()) == HasLongFactors(tokens.size()) &&
                       std::ranges::equal(cached_, tokens.first(cached_.size()));
  if (!extends) ABSL_RETURN_IF_ERROR(Restart(std::ssize(tokens)));

  Array logits;
  while (cached_.size() < tokens.size()) {
    ABSL_ASSIGN_OR_RETURN(logits,
                          Append(tokens.subspan(cached_.size(), NextCallLength(tokens.size()))));
  }
  const size_t row_bytes = logits.width() * BitWidth(logits.dtype) / 8;
  if (row_bytes == 0 || logits.bytes.size() < row_bytes)
    return BadInput("the model gives no logits");
  return Array{
      logits.dtype, {logits.dims.back()}, logits.bytes.substr(logits.bytes.size() - row_bytes)}
      .Floats();
}

}  // namespace npuc

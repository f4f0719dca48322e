#include "exec/predictor.h"

#include <algorithm>

#include "ir/extract.h"
#include "ir/gelu_experts.h"

namespace npuc {

StatusOr<Predictor::Loaded> Predictor::Loaded::Open(Executable executable, int64_t max_seq_len,
                                                    const Session* sibling) {
  FitRotaryTables(*executable.model.graph, max_seq_len);
  ExpandGeluExperts(executable.model);
  OverflowWatch watch =
      executable.stands_for_fp16 ? OverflowWatch(executable.model) : OverflowWatch();
  ABSL_ASSIGN_OR_RETURN(Session session,
                        Session::OpenMapped(Clone(executable.model), executable.setup, sibling));
  return Loaded{std::move(executable), std::move(watch), std::move(session)};
}

StatusOr<Predictor> Predictor::Open(Executable executable, int64_t max_seq_len) {
  max_seq_len = std::max(max_seq_len, executable.context_length);
  const std::shared_ptr<Executable> second = std::move(executable.prefill);
  ABSL_ASSIGN_OR_RETURN(Loaded main, Loaded::Open(std::move(executable), max_seq_len, nullptr));
  std::optional<Loaded> prefill;
  if (second) {
    ABSL_ASSIGN_OR_RETURN(prefill, Loaded::Open(std::move(*second), max_seq_len, &main.session));
  }
  return Predictor(std::move(main), std::move(prefill), max_seq_len);
}

std::optional<std::string> Predictor::TakeOverflow() {
  const std::optional<std::string> in_prompt =
      prefill_ ? prefill_->watch.TakeFinding() : std::nullopt;
  const std::optional<std::string> later = main_.watch.TakeFinding();
  return in_prompt ? in_prompt : later;
}

Status Predictor::Restart(int64_t length) {
  const CallingConvention& convention = *main_.executable.convention;
  cached_.clear();
  room_ = std::min(convention.CacheCapacityFor(length), max_seq_len_);
  ABSL_ASSIGN_OR_RETURN(states_, convention.StartStates(*main_.executable.model.graph, room_));
  for (const CarriedState& state : states_) {
    ABSL_ASSIGN_OR_RETURN(pasts_[state.past], Array::Read(state.first));
  }
  return OkStatus();
}

StatusOr<Array> Predictor::Append(Loaded& callee, std::span<const int64_t> tokens) {
  const Executable& executable = callee.executable;
  ABSL_ASSIGN_OR_RETURN(Arrays given,
                        executable.convention->FeedsFor(*executable.model.graph,
                                                        {tokens, std::ssize(cached_), room_}));
  Feeds feeds;
  for (const Arrays* arrays : {&given, &pasts_}) {
    for (const auto& [name, array] : *arrays) feeds[name] = &array;
  }
  ABSL_ASSIGN_OR_RETURN(Arrays results, callee.session.Run(feeds));
  callee.watch.See(results);
  for (const CarriedState& state : states_) pasts_[state.past] = std::move(results[state.present]);
  cached_.insert(cached_.end(), tokens.begin(), tokens.end());
  return std::move(results[kLogitsName]);
}

Status Predictor::Prefill(std::span<const int64_t> tokens) {
  // A padded window takes about as long as so many single tokens.
  constexpr size_t kFewestTokens = 8;
  if (!prefill_) return OkStatus();
  const size_t window = prefill_->executable.convention->longest_call();
  while (cached_.size() + kFewestTokens <= tokens.size() &&
         std::cmp_less_equal(cached_.size() + window, room_)) {
    const size_t count = std::min(window, tokens.size() - cached_.size());
    ABSL_RETURN_IF_ERROR(Append(*prefill_, tokens.subspan(cached_.size(), count)).status());
  }
  return OkStatus();
}

size_t Predictor::NextCallLength(size_t length) const {
  // A model with no states has to see all tokens each time. Otherwise, each token's logits take
  // memory, and longer calls are hardly faster.
  size_t count = states_.empty() ? length : 64;
  // A call chooses LongRoPE's factors by where it ends, so the first must reach past the switch.
  if (cached_.empty() && HasLongFactors(length))
    count = std::max<size_t>(count, main_.executable.rope_switch + 1);
  if (const size_t limit = main_.executable.convention->longest_call(); limit > 0)
    count = std::min(count, limit);
  return std::min(count, length - cached_.size());
}

StatusOr<std::vector<float>> Predictor::Next(std::span<const int64_t> tokens) {
  const bool extends = !states_.empty() && tokens.size() > cached_.size() &&
                       std::ssize(tokens) <= room_ &&
                       HasLongFactors(cached_.size()) == HasLongFactors(tokens.size()) &&
                       std::ranges::equal(cached_, tokens.first(cached_.size()));
  if (!extends) ABSL_RETURN_IF_ERROR(Restart(std::ssize(tokens)));

  // The last token's call gives the logits.
  ABSL_RETURN_IF_ERROR(Prefill(tokens.first(tokens.size() - 1)));
  Array logits;
  while (cached_.size() < tokens.size()) {
    ABSL_ASSIGN_OR_RETURN(
        logits, Append(main_, tokens.subspan(cached_.size(), NextCallLength(tokens.size()))));
  }
  const size_t row_bytes = logits.width() * BitWidth(logits.dtype) / 8;
  if (row_bytes == 0 || logits.bytes.size() < row_bytes)
    return BadInput("the model gives no logits");
  return Array{
      logits.dtype, {logits.dims.back()}, logits.bytes.substr(logits.bytes.size() - row_bytes)}
      .Floats();
}

}  // namespace npuc

#include "exec/language_model.h"

#include <algorithm>

#include "support/os/process.h"

namespace npuc {

StatusOr<std::vector<float>> RuntimeAdapter::Next(std::span<const int64_t> tokens) {
  if (std::ssize(tokens) > context_length_)
    return BadInput(tokens.size(), " tokens are beyond the runtime's ", context_length_);
  const bool adds_one = !cached_.empty() && std::ssize(cached_) != rope_switch_ &&
                        std::ranges::equal(cached_, tokens.first(tokens.size() - 1));
  // Vendors' libraries print to the stream that the answer goes to.
  const MutedStream muted(Stream::kOutput);
  cached_.clear();
  ABSL_ASSIGN_OR_RETURN(std::vector<float> logits, adds_one ? Decode(tokens) : Prefill(tokens));
  cached_.assign(tokens.begin(), tokens.end());
  return logits;
}

}  // namespace npuc

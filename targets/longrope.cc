#include "targets/longrope.h"

#include <algorithm>

#include "passes/lower/expose_positions.h"
#include "targets/driver.h"

namespace npuc {
namespace {

// A context that ends at an earlier switch would be of no use.
constexpr int64_t kShortestUsefulContext = 256;

}  // namespace

int64_t CanonicalLength(Source& source, const BuildOptions& options, int64_t longest) {
  if (options.max_seq_len) return *options.max_seq_len;
  longest = std::min(longest, SourceContextLength(source, options));
  const int64_t before_switch = PositionsBeforeSwitch(source.model(), longest);
  if (before_switch == longest || before_switch < kShortestUsefulContext) return longest;
  source.warnings.push_back(StrCat("the bundle is for at most ", before_switch,
                                   " tokens, where the model's rotary tables end or change; for "
                                   "LongRoPE's long factors, give a larger --max-seq-len"));
  return before_switch;
}

Status FitContextToRopeSwitch(Source& source, const BuildOptions& options, int64_t longest_call) {
  if (source.ends_at_rope_switch) return OkStatus();
  const int64_t context = SourceContextLength(source, options);
  if (!source.rope_switch) source.rope_switch = FindRopeSwitch(source.model(), context);
  if (source.rope_switch >= context) source.rope_switch.reset();
  if (!source.rope_switch) return OkStatus();

  // The first call with the long factors must take all tokens up to the switch, and one more.
  const int64_t position = *source.rope_switch;
  const bool fits_one_call = position < longest_call;
  if (fits_one_call && position == RenewedCacheLength(source.chat.runtime_type)) return OkStatus();
  source.ends_at_rope_switch = true;
  const std::string cause =
      StrCat("LongRoPE switches after ", position, " tokens, and ",
             fits_one_call ? "onnxruntime-genai would keep the cache of the short factors"
                           : "a longer prompt would go in chunks that mix both sets of factors");
  if (position < kShortestUsefulContext) {
    // A prompt beyond the switch still runs rightly, for a program that raises max_length.
    source.warnings.push_back(StrCat(cause, "; so the runtime's max_length is ", position));
    return OkStatus();
  }
  if (options.max_seq_len > position)
    return BadInput(cause, "; give --max-seq-len ", position, " or less");
  source.context_length = position;
  if (!options.max_seq_len) source.warnings.push_back(StrCat(cause, "; so the bundle ends there"));
  return OkStatus();
}

}  // namespace npuc

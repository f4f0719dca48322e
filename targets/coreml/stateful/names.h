// The names in ANEMLL's interface, which the stateful form has. docs/4-reference/coreml.md has
// their shapes.
#pragma once

#include <cstddef>
#include <string>

namespace npuc::coreml::stateful {

inline constexpr char kDecodeFunction[] = "infer";
inline constexpr char kPrefillFunction[] = "prefill";

inline constexpr char kTokens[] = "input_ids";
inline constexpr char kRows[] = "hidden_states";
inline constexpr char kPositionIds[] = "position_ids";
inline constexpr char kCausalMask[] = "causal_mask";
inline constexpr char kFirstPosition[] = "current_pos";
inline constexpr char kState[] = "model_model_kv_cache_0";
inline constexpr char kNewRows[] = "output_hidden_states";

// `part` counts from 0.
inline std::string LogitsName(size_t part) { return "logits" + std::to_string(part + 1); }

}  // namespace npuc::coreml::stateful

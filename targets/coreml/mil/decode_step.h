// The names in the interface of a program that decodes one token. docs/4-reference/coreml.md has
// their shapes.
#pragma once

namespace npuc::mil {

inline constexpr char kEmbeddings[] = "input_embeds";
inline constexpr char kPosition[] = "cache_length";
inline constexpr const char* kCaches[] = {"key_cache", "value_cache"};
inline constexpr char kPaddingMask[] = "key_padding_mask";
inline constexpr char kUpdateMask[] = "kv_cache_update_mask";

inline constexpr char kLogits[] = "logits";
inline constexpr char kHiddenStates[] = "hidden_states";
inline constexpr const char* kNewCaches[] = {"new_key_cache", "new_value_cache"};

// The amount that a mask adds to the score of a hidden key. The sum stays within fp16.
inline constexpr float kMasked = -30000;

}  // namespace npuc::mil

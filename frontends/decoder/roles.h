// The roles of a decoder's tensors, and the names that checkpoints and GGUF files give them.
#pragma once

#include <cstdint>
#include <string_view>

namespace npuc {

enum class Role : uint8_t {
  // Outside the layers.
  kEmbedding,
  kPositions,
  kFinalNorm,
  kHead,
  // The norms around a layer's two blocks.
  kMixerInputNorm,
  kMixerOutputNorm,
  kFeedForwardInputNorm,
  kFeedForwardOutputNorm,
  // Attention. kQkv is Q, K and V in one matrix.
  kQuery,
  kKey,
  kValue,
  kQkv,
  kQueryNorm,
  kKeyNorm,
  kOutput,
  // The MLP. kGateUp is gate and up in one matrix.
  kGate,
  kUp,
  kGateUp,
  kDown,
};

inline bool IsInLayer(Role role) { return role > Role::kHead; }

// The names leave out the layer's prefix and the suffix ".weight" or ".bias".
struct RoleNames {
  Role role;
  // The module in a checkpoint, unless the family renames it.
  std::string_view module;
  std::string_view gguf;
};

const RoleNames& NamesOf(Role role);

}  // namespace npuc

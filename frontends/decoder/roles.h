// The roles of a decoder's tensors, and the names that checkpoints and GGUF files give them.
#pragma once

#include <cstdint>
#include <string_view>

namespace npuc {

enum class Role : uint8_t {
  // Outside the layers.
  kEmbedding,
  kPositions,
  kLayerEmbeddings,
  kLayerInputProjection,
  kLayerInputNorm,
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
  kSinks,
  kAttentionGate,
  kOutput,
  // The MLP. kGateUp is gate and up in one matrix.
  kGate,
  kUp,
  kGateUp,
  kDown,
  // A mixture of experts.
  kRouter,
  kExpertGate,
  kExpertUp,
  kExpertGateUp,
  kExpertDown,
  kChoiceBias,
  kLatentInput,
  kLatentOutput,
  // The MLP that all tokens share beside the experts, and the gate on its result.
  kSharedGate,
  kSharedUp,
  kSharedGateUp,
  kSharedDown,
  kSharedResultGate,
  // For experts with norms of their own: the router's gain, a factor for each expert, and the
  // norms.
  kRouterGain,
  kExpertFactors,
  kMlpOutputNorm,
  kExpertsInputNorm,
  kExpertsOutputNorm,
  // A short convolution.
  kConvolutionInput,
  kConvolutionKernel,
  kConvolutionOutput,
  // The delta rule.
  kDeltaQkv,
  kDeltaKernel,
  kDeltaGate,
  kDeltaRate,
  kDeltaDecay,
  kDeltaDecayBias,
  kDeltaDecayScale,
  kDeltaNorm,
  kDeltaOutput,
  // Mamba 2.
  kMambaInput,
  kMambaKernel,
  kMambaStepBias,
  kMambaDecayScale,
  kMambaSkip,
  kMambaNorm,
  kMambaOutput,
  // The block that takes in a layer's own input, and the factor that ends a layer.
  kPerLayerGate,
  kPerLayerOutput,
  kPerLayerNorm,
  kLayerScale,
};

inline bool IsTable(Role role) { return role <= Role::kLayerEmbeddings; }
inline bool IsInLayer(Role role) { return role > Role::kHead; }

// The names leave out the layer's prefix and the suffix ".weight" or ".bias". The name of a
// vector that RoleReader::ReadVector() reads is whole.
struct RoleNames {
  Role role;
  // The module in a checkpoint, unless the family renames it.
  std::string_view module;
  std::string_view gguf;
};

const RoleNames& NamesOf(Role role);

}  // namespace npuc

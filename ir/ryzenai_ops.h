// The operators of AMD's Ryzen AI runtime, in the form of its release 1.7. docs/operators.md gives
// their meaning.
#pragma once

#include "ir/ops.h"

namespace npuc::ryzenai {

inline constexpr std::string_view kDomain = "com.ryzenai";

inline constexpr OpName kMatMul{kDomain, "MatMulNBits"};
inline constexpr OpName kMatMulBf{kDomain, "MatMulNBitsBf"};
inline constexpr OpName kQMoE{kDomain, "QMoE"};
inline constexpr OpName kQMoEBf{kDomain, "QMoEBf"};
inline constexpr OpName kSslrn{kDomain, "SSLRN"};
inline constexpr OpName kGqo{kDomain, "GQO"};
inline constexpr OpName kSsmlp{kDomain, "SSMLP"};
inline constexpr OpName kSsgmlp{kDomain, "SSGMLP"};
inline constexpr OpName kSlrn{kDomain, "SLRN"};
inline constexpr OpName kCastAvx{kDomain, "CastAvx"};

// The slots that hold real fp16, and that the runtime therefore converts from or to bf16.
inline constexpr std::string_view kCastInputs = "hybrid_llm_cast_input";
inline constexpr std::string_view kCastOutputs = "hybrid_llm_cast_output";

// GQO's inputs start as GroupQueryAttention's do, but its outputs have another order.
enum GqoOutput : uint8_t { kPresentKey, kPresentValue, kProjected };

// Each expert's part of a blob starts at a multiple of this, and in the weight file the blob does
// at a multiple of that.
inline constexpr int64_t kExpertAlignment = 4096;
inline constexpr int64_t kExpertBlobAlignment = 65536;

// How the name of a packed blob ends, by which the runtime knows it.
inline std::string_view PackedSuffix(const Projection& projection) {
  return projection.is_of_experts() ? ".packed.qexperts" : ".packed";
}

// The operands of a fused operator.
struct Signature {
  OpName name;
  // The leading inputs that are activations, and so bf16 on the NPU.
  int activations;
  // The inputs before the packed weights, which follow with one for each projection.
  int inputs;
  // At most.
  int outputs;
  std::span<const Projection::Layout> projections;
  // Whether even the GPU multiplies by the packed weights.
  bool is_always_packed = false;
};

// Null for CastAvx and for every operator of another domain.
const Signature* SignatureOf(const Node& node);
inline bool IsFused(const Node& node) { return SignatureOf(node) != nullptr; }

std::vector<Projection> Projections(const Node& node);

// The slot of the packed copy of the node's `index`th projection.
inline int PackedSlot(const Node& node, size_t index) {
  return SignatureOf(node)->inputs + static_cast<int>(index);
}

}  // namespace npuc::ryzenai

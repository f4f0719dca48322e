#include "ir/ryzenai_ops.h"

#include <algorithm>

namespace npuc::ryzenai {
namespace {

constexpr ProjectionSlots kMatMulWeights[] = {{"", 1, 4}};
constexpr ProjectionSlots kGqoWeights[] = {{"o_proj_", 12, 15}};
constexpr ProjectionSlots kSsmlpWeights[] = {{"gate_", 3}, {"up_", 6}, {"down_", 9}};
constexpr ProjectionSlots kSsgmlpWeights[] = {{"gate_", 4}, {"up_", 7}, {"down_", 10}};

constexpr Signature kSignatures[] = {
    {.name = kMatMul, .activations = 1, .inputs = 5, .outputs = 1, .projections = kMatMulWeights},
    {.name = kGqo, .activations = 3, .inputs = 16, .outputs = 3, .projections = kGqoWeights},
    {.name = kSsmlp, .activations = 2, .inputs = 13, .outputs = 2, .projections = kSsmlpWeights},
    {.name = kSsgmlp, .activations = 2, .inputs = 15, .outputs = 2, .projections = kSsgmlpWeights},
    {.name = kSlrn, .activations = 1, .inputs = 2, .outputs = 1, .projections = {}},
};

}  // namespace

const Signature* SignatureOf(const Node& node) {
  if (node.domain != kDomain) return nullptr;
  const auto* found = std::ranges::find(kSignatures, node.op(), &Signature::name);
  return found == std::end(kSignatures) ? nullptr : found;
}

std::vector<Projection> Projections(const Node& node) {
  std::vector<Projection> projections;
  if (const Signature* signature = SignatureOf(node)) {
    for (const ProjectionSlots& slots : signature->projections) {
      projections.push_back({&node, slots.first, slots.bias, slots.prefix});
    }
  }
  return projections;
}

}  // namespace npuc::ryzenai

#include "targets/ryzenai/ops.h"

#include <algorithm>

namespace npuc::ryzenai {
namespace {

using Layout = Projection::Layout;

constexpr Layout kMatMulWeights[] = {{1, 3, 4}};
constexpr Layout kGqoWeights[] = {{12, 14, 15, "o_proj_"}};
constexpr Layout kSsmlpWeights[] = {{3, 5, -1, "gate_"}, {6, 8, -1, "up_"}, {9, 11, -1, "down_"}};
constexpr Layout kSsgmlpWeights[] = {{4, 6, -1, "gate_"}, {7, 9, -1, "up_"}, {10, 12, -1, "down_"}};
constexpr Layout kExpertWeights[] = {{2, 11, 4, "", "_FC1"}, {5, 12, 7, "", "_FC2"}};

constexpr Signature kSignatures[] = {
    // name, activations, inputs, outputs, projections
    {kMatMul, 1, 5, 1, kMatMulWeights},
    {kMatMulBf, 1, 5, 1, kMatMulWeights},
    {kGqo, 3, 16, 3, kGqoWeights},
    {kSsmlp, 2, 13, 2, kSsmlpWeights},
    {kSsgmlp, 2, 15, 2, kSsgmlpWeights},
    {kSlrn, 1, 2, 1, {}},
    {kSslrn, 2, 3, 2, {}},
    {kQMoE, 2, 14, 1, kExpertWeights, true},
    {kQMoEBf, 2, 14, 1, kExpertWeights, true},
};

constexpr Signature kV2Experts = {kQMoEBf, 2, 14, 1, kExpertWeights, true, true};

int64_t CountWeights(const Node& node) {
  int64_t count = 0;
  for (const Projection& w : Projections(node)) count += w.count() * w.k() * w.n();
  return count;
}

// A fusion declares its results' types, and checks/contract.cc checks a bundle's operators.
constexpr OpInfo kOps[] = {
    {.name = kMatMul, .count_weights = CountWeights},
    {.name = kMatMulBf, .count_weights = CountWeights},
    {.name = kGqo, .count_weights = CountWeights, .is_attention = true, .present_key = kPresentKey},
    {.name = kSsmlp, .count_weights = CountWeights, .norms = 2},
    {.name = kSsgmlp, .count_weights = CountWeights, .norms = 4},
    {.name = kSlrn, .norms = 1},
    {.name = kSslrn, .norms = 1},
    {.name = kQMoE, .count_weights = CountWeights},
    {.name = kQMoEBf, .count_weights = CountWeights},
    {.name = kCastAvx, .is_cast = true},
};

const RegisteredDialect kDialect({kDomain, kOps});

}  // namespace

const Signature* SignatureOf(const Node& node) {
  if (node.domain != kDomain) return nullptr;
  if (node.Is(kQMoEBf) && node.attributes.String(kVersion) == "v2") return &kV2Experts;
  const auto* found = std::ranges::find(kSignatures, node.op(), &Signature::name);
  return found == std::end(kSignatures) ? nullptr : found;
}

std::vector<Projection> Projections(const Node& node) {
  std::vector<Projection> projections;
  if (const Signature* signature = SignatureOf(node)) {
    for (const Layout& layout : signature->projections) projections.push_back({&node, layout});
  }
  return projections;
}

std::vector<Projection> ProjectionsInBlob(const Node& node, size_t index) {
  const std::vector<Projection> all = Projections(node);
  return SignatureOf(node)->has_one_blob ? all : std::vector{all[index]};
}

}  // namespace npuc::ryzenai

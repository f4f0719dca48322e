#include "targets/ryzenai/bins/kernel_group.h"

#include <set>

#include "targets/ryzenai/layout/tile_layout.h"
#include "targets/ryzenai/ops.h"

namespace npuc::ryzenai {
namespace {

using Kind = KernelGroup::Kind;

void AddGroupsOf(const Node& node, std::set<KernelGroup>& groups) {
  const std::vector<Projection> projections = Projections(node);
  for (const Projection& w : projections) {
    groups.insert(
        {node.Is(kGqo) ? Kind::kOutputMatMul : Kind::kMatMul,
         {w.attribute("real_K", w.k()), w.attribute("real_N", w.n()), TileRows(w.block_size())}});
  }
  if (node.Is(kGqo)) {
    for (const KernelGroup& group : AttentionKernels(op::Gqa(node))) groups.insert(group);
  } else if (node.Is(kSsmlp) || node.Is(kSsgmlp)) {
    const Projection& gate = projections.front();
    groups.insert({{Kind::kAdd, {gate.k()}},
                   {Kind::kRmsNorm, {gate.k()}},
                   {node.Is(kSsmlp) ? Kind::kSilu : Kind::kGelu, {gate.n()}},
                   {Kind::kMul, {gate.n()}}});
  } else if (node.Is(kSslrn)) {
    const int64_t width = node.input(2)->type.dim(0).size();
    groups.insert({{Kind::kAdd, {width}}, {Kind::kRmsNorm, {width}}});
  } else if (node.Is(kSlrn)) {
    groups.insert({Kind::kRmsNorm, {node.input(1)->type.dim(0).size()}});
  }
}

}  // namespace

std::string KernelGroup::Label() const {
  const auto [a, b, c] = numbers;
  switch (kind) {
    case Kind::kAdd:
      return StrCat("Add K=", a);
    case Kind::kBmm1:
      return StrCat("BMM1 nh=", a, " kvh=", b, " hs=", c);
    case Kind::kBmm2:
      return StrCat("BMM2 nh=", a, " kvh=", b, " hs=", c);
    case Kind::kGelu:
      return StrCat("GELU K=", a);
    case Kind::kMatMul:
    case Kind::kExactMatMul:
      return StrCat("MatMul K=", a, " N=", b, " grp=", c);
    case Kind::kMul:
      return StrCat("Mul K=", a);
    case Kind::kRmsNorm:
      return StrCat("RMSNorm K=", a);
    case Kind::kRope:
      return StrCat("RoPE nh=", a, " hs=", b);
    case Kind::kSilu:
      return StrCat("SiLU K=", a);
    case Kind::kSoftmax:
      return StrCat("Softmax nh=", a, " hs=", b);
    case Kind::kOutputMatMul:
      return StrCat("o_proj MatMul K=", a, " N=", b);
  }
  return {};
}

std::string KernelGroup::Describe() const {
  if (!is_matmul()) return Label();
  return StrCat(Label(), " (", is_exact_matmul() ? "exactly " : "", numbers[0], " x ", numbers[1],
                ")");
}

std::vector<KernelGroup> AttentionKernels(const op::Gqa& attention) {
  const int64_t heads = attention.num_heads();
  const int64_t kv_heads = attention.kv_num_heads();
  const int64_t size = attention.head_size();
  std::vector<KernelGroup> groups = {{Kind::kBmm1, {heads, kv_heads, size}},
                                     {Kind::kBmm2, {heads, kv_heads, size}},
                                     {Kind::kSoftmax, {heads, size}}};
  if (attention.rotates()) {
    groups.push_back({Kind::kRope, {heads, size}});
    groups.push_back({Kind::kRope, {kv_heads, size}});
  }
  return groups;
}

std::vector<KernelGroup> NeededKernelGroups(const Graph& graph) {
  std::set<KernelGroup> groups;
  for (const Node* node : graph.nodes()) AddGroupsOf(*node, groups);
  return {groups.begin(), groups.end()};
}

}  // namespace npuc::ryzenai

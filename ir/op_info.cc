#include "ir/op_info.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "ir/ops.h"

namespace npuc {
namespace {

template <typename... Views>
std::vector<const OpInfo*> InfosOf() {
  return {&Views::kInfo...};
}

struct Registry {
  std::vector<const OpInfo*> all;
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, const OpInfo*> by_name;
  std::vector<std::string_view> target_domains;

  void Add(const std::vector<const OpInfo*>& ops) {
    all.insert(all.end(), ops.begin(), ops.end());
    for (const OpInfo* info : ops) by_name[{info->name.domain, info->name.type}] = info;
  }
};

Registry StockRegistry() {
  using namespace op;
  Registry registry;
  registry.Add(InfosOf<Add, Mul, Sigmoid, Gelu, Cast, MatMul, Gemm, Transpose, Dequantize, Concat,
                       Reshape>());
  registry.Add(
      InfosOf<FastGelu, BiasGelu, QuickGelu, ContribGelu, ContribQuantize, ContribDequantize>());
  registry.Add(InfosOf<RmsNorm, SkipRmsNorm, SkipLayerNorm>());
  registry.Add(InfosOf<Rotary, Gqa, ScaledAttention, MultiHeadAttention, Attention>());
  registry.Add(InfosOf<CausalConv, DeltaRule, SelectiveScan>());
  registry.Add(InfosOf<MatMulNBits, GatherBlockQuantized, MoE, QMoE>());
  return registry;
}

Registry& TheRegistry() {
  static Registry registry = StockRegistry();
  return registry;
}

}  // namespace

RegisteredDialect::RegisteredDialect(const Dialect& dialect) {
  TheRegistry().target_domains.push_back(dialect.domain);
  for (const OpInfo& info : dialect.ops) TheRegistry().Add({&info});
}

bool IsTargetOp(OpName op) {
  return std::ranges::count(TheRegistry().target_domains, op.domain) > 0;
}

const OpInfo* FindOp(OpName op) {
  const auto& by_name = TheRegistry().by_name;
  const auto found = by_name.find(std::pair(op.domain, op.type));
  return found == by_name.end() ? nullptr : found->second;
}

const std::vector<const OpInfo*>& AllOps() { return TheRegistry().all; }

}  // namespace npuc

#include "ir/ryzenai_ops.h"
#include "passes/pass.h"
#include "weights/v1_int4.h"

namespace npuc {
namespace {

QuantizedMatrix MatrixOf(const Projection& w) {
  const auto data = [](const Value* value) { return value ? value->constant() : std::nullopt; };
  return {.k = w.k(),
          .n = w.n(),
          .block_size = w.block_size(),
          .quants = *data(w.weights()),
          .scales = *data(w.scales()),
          .zero_points = data(w.zero_points()),
          .bias = data(w.bias())};
}

// The runtime knows a blob by the end of its name, so a number that makes it unique goes before.
std::string PackedName(Graph& graph, const std::string& weights) {
  for (std::string stem = weights;; stem = graph.UniqueValueName(weights)) {
    std::string name = stem + ".packed";
    if (graph.UniqueValueName(name) == name) return name;
  }
}

bool AddPackedWeights(Node& node, PassContext& context) {
  if (node.input(ryzenai::PackedSlot(node, 0))) return false;
  Graph& graph = context.graph();
  const std::vector<Projection> projections = ryzenai::Projections(node);
  for (size_t i = 0; i < projections.size(); ++i) {
    const Projection& w = projections[i];
    const KernelGroup group = context.support().MatMulKernel(w.k(), w.n(), w.block_size());
    const KernelShape kernel{group.numbers[0], group.numbers[1]};
    node.attributes.Set(StrCat(w.prefix, "real_K"), kernel.k);
    node.attributes.Set(StrCat(w.prefix, "real_N"), kernel.n);
    node.SetInput(ryzenai::PackedSlot(node, i),
                  graph.AddConstant(PackedName(graph, w.weights()->name()),
                                    v1_int4::Pack(MatrixOf(w), kernel)));
  }
  context.Warn(
      "the NPU computes in bf16: its activations, scales and biases are rounded to 8 bits of "
      "precision");
  return true;
}

Subpass Packing(OpName op) { return ForEach(std::string(op.type), op, AddPackedWeights); }

const Registered kPass({"hybrid_llm_add_npu_weights",
                        "Adds each matrix in the NPU's tiled layout",
                        {Packing(ryzenai::kGqo), Packing(ryzenai::kMatMul),
                         Packing(ryzenai::kSsmlp), Packing(ryzenai::kSsgmlp)}});

}  // namespace
}  // namespace npuc

#include "ir/ryzenai_ops.h"
#include "passes/edits.h"
#include "weights/v1_int4.h"

namespace npuc {
namespace {

// The `index`th of the projection's matrices, which lie one after the other in each operand.
QuantizedMatrix MatrixOf(const Projection& w, int64_t index) {
  const auto data = [&](const Value* value) -> std::optional<Tensor> {
    if (!value) return std::nullopt;
    const Tensor all = *value->constant();
    const int64_t share = all.element_count() / w.count();
    return w.count() == 1 ? all : all.Slice(index * share, share);
  };
  return {.k = w.k(),
          .n = w.n(),
          .block_size = w.block_size(),
          .quants = *data(w.weights()),
          .scales = *data(w.scales()),
          .zero_points = data(w.zero_points()),
          .bias = data(w.bias())};
}

Tensor PackExperts(const Projection& w, KernelShape kernel, Node& node) {
  const auto size = static_cast<int64_t>(v1_int4::PackedSize(kernel, w.block_size()));
  const int64_t stride = RoundUp(size, ryzenai::kExpertAlignment);
  node.attributes.Set(w.AttributeName("packed_expert_sz"), stride);
  std::vector<Tensor> parts;
  for (int64_t expert = 0; expert < w.count(); ++expert) {
    parts.push_back(v1_int4::Pack(MatrixOf(w, expert), kernel));
    parts.push_back(Tensor::Filled(DType::kInt8, {stride - size}, 0));
  }
  return Tensor::Concat({w.count() * stride}, std::move(parts));
}

bool AddPackedWeights(Node& node, PassContext& context) {
  if (node.input(ryzenai::PackedSlot(node, 0))) return false;
  const std::vector<Projection> projections = ryzenai::Projections(node);
  for (size_t i = 0; i < projections.size(); ++i) {
    const Projection& w = projections[i];
    const KernelGroup group = context.support().MatMulKernel(w.k(), w.n(), w.block_size());
    const KernelShape kernel{group.numbers[0], group.numbers[1]};
    node.attributes.Set(w.AttributeName("real_K"), kernel.k);
    node.attributes.Set(w.AttributeName("real_N"), kernel.n);
    Tensor packed =
        w.is_of_experts() ? PackExperts(w, kernel, node) : v1_int4::Pack(MatrixOf(w, 0), kernel);
    node.SetInput(ryzenai::PackedSlot(node, i),
                  AddConstantEndingIn(ryzenai::PackedSuffix(w), w.weights()->name(),
                                      std::move(packed), context.graph()));
  }
  context.Warn(
      "the NPU computes in bf16: its activations, scales and biases are rounded to 8 bits of "
      "precision");
  return true;
}

// Takes the operator's form for the NPU alone too.
Subpass Packing(OpName op) {
  Subpass subpass = ForEachFused([op](Node& node, PassContext& context) {
    return node.op_type.starts_with(op.type) && AddPackedWeights(node, context);
  });
  subpass.name = op.type;
  return subpass;
}

const Registered kPass({"hybrid_llm_add_npu_weights",
                        "Adds each matrix in the NPU's tiled layout",
                        {Packing(ryzenai::kGqo), Packing(ryzenai::kMatMul), Packing(ryzenai::kQMoE),
                         Packing(ryzenai::kSsmlp), Packing(ryzenai::kSsgmlp)}});

}  // namespace
}  // namespace npuc

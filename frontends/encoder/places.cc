#include "frontends/encoder/places.h"

#include "ir/encoder_graph.h"

namespace npuc {

Places::Places(DecoderBuilder& model)
    : positions_(AddEncoderPositions(model.At("").model(), model.graph().return_node())) {
  model.graph().Rename(*positions_, kEncoderPositionsName);
}

Value* Places::ByPosition(GraphBuilder& builder, const Tensor& table) const {
  return builder.Add("Gather", {builder.Constant("table", table), positions_});
}

Value* Places::ByDistance(GraphBuilder& builder, const Tensor& table) {
  if (!distances_)
    distances_ = builder.Add(
        "Sub", {builder.Reshape(positions_, {1, -1}), builder.Reshape(positions_, {-1, 1})});
  const int64_t reach = table.dims()[0] / 2;
  Value* shifted = builder.Add("Add", {distances_, builder.Integer(reach)});
  Value* rows = builder.Add(
      "Min", {builder.Add("Max", {shifted, builder.Integer(0)}), builder.Integer(2 * reach)});
  return builder.Add("Gather", {builder.Constant("table", table), rows});
}

Tensor VectorOf(const std::vector<float>& elements) {
  return Tensor::FromFloats(DType::kFloat32, {std::ssize(elements)}, elements);
}

}  // namespace npuc

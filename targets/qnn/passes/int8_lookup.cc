// Cast(Gather(int8 table, tokens))  ->  Dequantize(Quantize(Gather(Dequantize(table), tokens)))
//
// with scales of 1. The HTP has int8 only as a quantized type.

#include "passes/core/pass.h"
#include "passes/utils/edits.h"
#include "targets/qnn/passes/passes.h"

namespace npuc::qnn {
namespace {

bool QuantizeLookup(Node& cast, PassContext& context) {
  const Node* lookup = ProducerOf(cast.input(0), {"Gather"});
  if (!lookup || lookup->output()->type.dtype != DType::kInt8) return false;
  GraphBuilder builder = BuilderAfter(cast, context);
  Value* one = builder.Scalar(cast.output()->type.dtype, 1);
  Value* zero = builder.Constant("zero_point", Tensor::Filled(DType::kInt8, {}, 0));
  const auto convert = [&](const char* op, Value* x) { return builder.Add(op, {x, one, zero}); };
  Value* rows =
      builder.Add("Gather", {convert("DequantizeLinear", lookup->input(0)), lookup->input(1)});
  ReplaceAndSweep(*cast.output(), *convert("DequantizeLinear", convert("QuantizeLinear", rows)));
  return true;
}

const Registered kPass({std::string(kInt8Lookup),
                        "For qnn: spells a lookup in an int8 table as a quantized Gather",
                        {ForEach("", op::Cast::kInfo.name, QuantizeLookup)},
                        npuc::Stage::kFixed});

}  // namespace

Model WithPlainLookups(Model model) {
  const auto input_of = [](const Value* value, std::string_view type) -> Value* {
    const Node* node = value ? ProducerOf(value, {type}) : nullptr;
    const std::optional<Tensor> zero =
        node && node->input(2) ? node->input(2)->constant() : std::nullopt;
    return zero && zero->dtype() == DType::kInt8 && zero->IsFilledWith(0) &&
                   ScalarOf(node->input(1)) == 1
               ? node->input(0)
               : nullptr;
  };
  for (const Node* node : model.graph->nodes()) {
    const Value* rows = input_of(input_of(node->output(), "DequantizeLinear"), "QuantizeLinear");
    const Node* lookup = rows ? ProducerOf(rows, {"Gather"}) : nullptr;
    Value* table = lookup ? input_of(lookup->input(0), "DequantizeLinear") : nullptr;
    if (!table) continue;
    GraphBuilder builder(model, node->next(), node->name, node->origin);
    Value* plain = builder.Add("Gather", {table, lookup->input(1)}, lookup->attributes);
    ReplaceAndSweep(*node->output(), *builder.Cast(plain, node->output()->type.dtype));
  }
  model.graph->RemoveUnusedConstants();
  return model;
}

}  // namespace npuc::qnn

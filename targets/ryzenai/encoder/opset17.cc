// AMD's examples give the VitisAI provider opset 17, as PyTorch spells it.
#include "targets/ryzenai/encoder/opset17.h"

#include <numbers>

#include "ir/ops.h"
#include "passes/core/pass.h"
#include "passes/utils/edits.h"

namespace npuc::ryzenai {
namespace {

Status LowerOpset(PassContext& context) {
  constexpr int64_t kIrOfOpset17 = 8;
  context.model().opsets = {{"", 17}};
  context.model().ir_version = kIrOfOpset17;
  return OkStatus();
}

bool SpellGelu(Node& node, PassContext& context) {
  GraphBuilder builder = BuilderAfter(node, context);
  const auto with = [&](const char* op, Value* x, float number) {
    return builder.Add(op, {x, builder.Scalar(DType::kFloat32, number)});
  };
  Value* x = node.input(0);
  Value* odd = nullptr;
  if (op::Gelu(node).is_tanh()) {
    Value* cubic = builder.Add("Add", {x, with("Mul", with("Pow", x, 3), 0.044715F)});
    odd = builder.Add(
        "Tanh",
        {with("Mul", cubic, std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>)});
  } else {
    odd = builder.Add("Erf", {with("Div", x, std::numbers::sqrt2_v<float>)});
  }
  ReplaceAndSweep(*node.output(), *with("Mul", builder.Add("Mul", {x, with("Add", odd, 1)}), 0.5F));
  return true;
}

bool SpellRmsNorm(Node& node, PassContext& context) {
  const op::RmsNorm norm(node);
  GraphBuilder builder = BuilderAfter(node, context);
  Value* squares = builder.Add("Pow", {norm.x(), builder.Scalar(DType::kFloat32, 2)});
  Value* mean = builder.Add("ReduceMean", {squares}, {{"axes", Ints{-1}}});
  Value* root = builder.Add(
      "Sqrt", {builder.Add("Add", {mean, builder.Scalar(DType::kFloat32, norm.epsilon())})});
  ReplaceAndSweep(*norm.y(),
                  *builder.Add("Mul", {builder.Add("Div", {norm.x(), root}), norm.gain()}));
  return true;
}

bool MoveAxesToAttribute(Node& node, PassContext& context) {
  Attributes attributes = node.attributes;
  attributes.Set("axes", *node.input(1)->constant()->SmallInts());
  // Validation takes a result of the source's name for the source's own node.
  Graph::ReplaceUses(*node.output(),
                     *BuilderAfter(node, context).Add("ReduceMax", {node.input(0)}, attributes));
  context.graph().EraseUnread({&node});
  return true;
}

const Registered kPass({std::string(kSpellInOpset17),
                        "For ryzenai: writes an encoder in the standard operators of opset 17",
                        {WholeGraph(LowerOpset), ForEach("gelu", op::Gelu::kInfo.name, SpellGelu),
                         ForEach("rms_norm", op::RmsNorm::kInfo.name, SpellRmsNorm),
                         ForEach("axes", {"", "ReduceMax"}, MoveAxesToAttribute)},
                        Stage::kFixed});

}  // namespace
}  // namespace npuc::ryzenai

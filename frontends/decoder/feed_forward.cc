#include "frontends/decoder/feed_forward.h"

#include "frontends/decoder/experts.h"
#include "ir/decoder_forms.h"

namespace npuc {

Value* AddFeedForward(const DecoderBuilder& model, GraphBuilder builder, Value* x,
                      const GatedMlp& mlp) {
  Value* gate = model.Project(builder.Within("gate_proj"), x, mlp.gate);
  Value* up = model.Project(builder.Within("up_proj"), x, mlp.up);
  Value* gated = builder.Add("Mul", {DecoderBuilder::Activate(builder, gate, mlp.activation), up});
  return model.Project(builder.Within("down_proj"), gated, mlp.down);
}

Value* AddFeedForward(const DecoderBuilder& model, GraphBuilder builder, Value* x,
                      const PlainMlp& mlp) {
  Value* up = model.Project(builder.Within("up_proj"), x, mlp.up);
  return model.Project(builder.Within("down_proj"),
                       DecoderBuilder::Activate(builder, up, mlp.activation), mlp.down);
}

Value* AddFeedForward(const DecoderBuilder& model, GraphBuilder builder, Value* x,
                      const Experts& experts) {
  Value* mixed = AddExperts(model, builder, x, x, experts);
  if (!experts.shared) return mixed;
  GraphBuilder shared = builder.Within("shared");
  Value* y = std::visit([&](const auto& mlp) { return AddFeedForward(model, shared, x, mlp); },
                        *experts.shared);
  if (experts.shared_gate) {
    Value* gate = model.Project(shared.Within("result_gate"), x, *experts.shared_gate);
    y = shared.Add("Mul", {y, shared.Add("Sigmoid", {gate})});
  }
  return builder.Add("Add", {mixed, y});
}

Value* AddFeedForward(const DecoderBuilder& model, GraphBuilder builder, Value* x, Value* residual,
                      const MlpAndExperts& both) {
  const auto norm = [&](std::string_view name, Value* rows, const NormGain& gain) {
    GraphBuilder at = builder.Within(name);
    return AddRmsNorm(at, rows, at.Constant("weight", *gain), model.epsilon());
  };
  Value* dense = norm("mlp_norm", AddFeedForward(model, builder, x, both.mlp), both.mlp_norm);
  Value* routed = norm("router_norm", residual, both.router_norm);
  Value* mixed = AddExperts(model, builder.Within("moe"),
                            norm("moe_norm", residual, both.input_norm), routed, both.experts);
  return builder.Add("Add", {dense, norm("moe_result", mixed, both.output_norm)});
}

}  // namespace npuc

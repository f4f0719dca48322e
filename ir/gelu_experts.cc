#include "ir/gelu_experts.h"

#include "ir/builder.h"
#include "ir/ops.h"

namespace npuc {
namespace {

// npuc's own front ends write no other kind.
bool IsGeluMixture(const Node* node) {
  return (As<op::MoE>(node) || As<op::QMoE>(node)) &&
         node->attributes.String("activation_type") == kGeglu &&
         node->attributes.Int("swiglu_fusion") == 1 &&
         node->attributes.Int("normalize_routing_weights") == 1 && node->output();
}

// The weight of each expert for each token, as [experts, tokens]. 0 unless the token chooses it.
// `chosen` is the TopK of the scores.
Value* SharesOf(Value* scores, const Node& chosen, GraphBuilder& builder) {
  Value* zeros = builder.Add("Sub", {scores, scores});
  return builder.Transpose(
      builder.Add("ScatterElements",
                  {zeros, chosen.output(1), builder.Add("Softmax", {chosen.output()})},
                  {{"axis", 1}}),
      {1, 0});
}

// Layer `fc` of one expert.
Value* ProjectByExpert(const Node& mixture, int fc, Value* expert, Value* rows,
                       GraphBuilder& step) {
  const auto own = [&](Value* bank) { return bank ? step.Add("Gather", {bank, expert}) : nullptr; };
  Value* product = nullptr;
  Value* biases = nullptr;
  if (const auto floats = As<op::MoE>(&mixture)) {
    product = step.Add("Gemm", {rows, own(floats->weights(fc))}, {{"transB", 1}});
    biases = floats->bias(fc);
  } else {
    const op::QMoE moe(mixture);
    const Projection w = moe.operands(fc);
    const auto [k, n, block_size] = moe.sizes(fc);
    std::vector operands = {rows, step.Reshape(own(w.weights()), {n, k / block_size, -1}),
                            own(w.scales())};
    if (w.zero_points()) operands.push_back(own(w.zero_points()));
    product = step.Add(op::MatMulNBits::kInfo.name, operands,
                       {{"K", k}, {"N", n}, {"bits", moe.bits()}, {"block_size", block_size}});
    biases = w.bias();
  }
  return biases ? step.Add("Add", {product, own(biases)}) : product;
}

Value* ScanExperts(const Node& mixture, GraphBuilder& builder) {
  Value* x = mixture.input(0);
  Value* scores = mixture.input(1);
  const Node& chosen = builder.AddNode(
      {"", "TopK"}, {scores, builder.Integers({mixture.attributes.Int("k", 1)})}, {}, {true, true});
  Value* shares = SharesOf(scores, chosen, builder);
  Value* rows = builder.Add("Flatten", {x}, {{"axis", -1}});
  Value* used = builder.Add("Unique", {chosen.output(1)});
  Value* all_tokens =
      builder.Add("Range", {builder.Integer(0), builder.Dimension(rows, 0), builder.Integer(1)});
  Node& scan = builder.AddNode({"", "Scan"}, {builder.Add("Sub", {x, x}), used},
                               {{"num_scan_inputs", 1}}, {true});
  Graph& body = *scan.AddBody();
  const Type like_x{x->type.dtype, Shape(x->type.rank())};
  Value* sums = body.AddInput(body.UniqueValueName(scan.name + "/sums"), like_x);
  Value* expert =
      body.AddInput(body.UniqueValueName(scan.name + "/expert"), {DType::kInt64, Shape()});
  GraphBuilder step(builder.model(), body.return_node(), scan.name);
  Value* own_shares = step.Add("Gather", {shares, expert});
  // Qualcomm's provider would take a NonZero, and then fail on its open shape.
  Value* tokens = step.Add("Compress", {all_tokens, step.Cast(own_shares, DType::kBool)});
  Value* pairs = ProjectByExpert(mixture, 0, expert, step.Add("Gather", {rows, tokens}), step);
  const auto every_other = [&](int64_t first) {
    return step.Add("Slice", {pairs, step.Integers({first}), step.Integers({INT64_MAX}),
                              step.Integers({1}), step.Integers({2})});
  };
  Value* gate = step.Add("Gelu", {every_other(0)}, {{"approximate", "tanh"}});
  Value* given = ProjectByExpert(mixture, 1, expert, step.Add("Mul", {gate, every_other(1)}), step);
  Value* places = step.Reshape(tokens, {-1, 1});
  Value* weighted = step.Add("Mul", {given, step.Add("Gather", {own_shares, places})});
  Value* length = step.Dimension(sums, 1);
  Value* in_batch =
      step.Add("Concat", {step.Add("Div", {places, length}), step.Add("Mod", {places, length})},
               {{"axis", 1}});
  body.AddOutput(*step.Add("ScatterND", {sums, in_batch, weighted}, {{"reduction", "add"}}));
  body.outputs()[0]->type = like_x;
  scan.output()->type = x->type;
  scan.attributes.Set("body", &body);
  return scan.output();
}

}  // namespace

bool HasGeluExperts(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), IsGeluMixture);
}

void ApproximateGeluExperts(Graph& graph) {
  for (Node* node : graph.nodes()) {
    if (!IsGeluMixture(node)) continue;
    node->attributes.Set("activation_type", "swiglu");
    node->attributes.Set("activation_alpha", 1.702F);
    node->attributes.Set("activation_beta", 0.F);
    node->attributes.Remove("swiglu_limit");
  }
}

void ExpandGeluExperts(Model& model) {
  for (Node* node : model.graph->nodes()) {
    if (!IsGeluMixture(node)) continue;
    GraphBuilder builder(model, node, node->name, node->origin);
    ReplaceNode(*node, std::array{ScanExperts(*node, builder)});
  }
}

int64_t WeightsOfScannedExperts(const Node& scan) {
  int64_t count = 0;
  for (const auto& body : scan.bodies()) {
    for (const Node* node : body->nodes()) {
      if (As<op::MatMulNBits>(node)) {
        const Node* scales = node->input(op::MatMulNBits::kScales)->producer();
        if (scales && scales->input(0))
          count +=
              MatMulWeightCount(*node) * std::max<int64_t>(scales->input(0)->type.dim(0).size(), 0);
      }
      const Node* lookup = As<op::Gemm>(node) ? node->input(1)->producer() : nullptr;
      if (lookup && lookup->input(0) && lookup->input(0)->initializer())
        count += lookup->input(0)->initializer()->element_count();
    }
  }
  return count;
}

}  // namespace npuc

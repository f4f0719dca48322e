// norm(a + b + ..., epsilon)  ->  norm(c * a + c * b + ..., c^2 * epsilon), where c = 2^-shift.
//
// The residual stream of a trained model may pass fp16's 65504. Only norms read the stream, so a
// smaller multiple of it serves as well, and a power of two changes no weight's significand.
#include <absl/container/linked_hash_set.h>
#include <absl/strings/str_format.h>

#include <cmath>

#include "passes/utils/edits.h"
#include "passes/utils/matrices.h"
#include "support/half.h"
#include "weights/views/cast.h"

namespace npuc {
namespace {

// Other texts give larger values than the calibration's few tokens do.
constexpr float kHeadroom = 4;
// Beyond this, the embeddings would be lost among fp16's subnormal numbers.
constexpr int kLargestShift = 10;

// The operands whose sum is `value`, but for a constant factor. Empty if it is no such sum.
std::vector<Value*> TermsOf(const Value& value) {
  const Node* node = value.producer();
  if (!node) return {};
  if (value.index() > 0) {
    const bool has_bias = node->input(As<op::SkipRmsNorm>(node) ? 3 : 4) != nullptr;
    return value.index() == op::SkipRmsNorm::kSum && !has_bias ? NormalizedInputs(*node)
                                                               : std::vector<Value*>();
  }
  if (As<op::Add>(node) && !node->input(0)->constant() && !node->input(1)->constant())
    return {node->input(0), node->input(1)};
  for (const int slot : {0, 1}) {
    const bool is_multiple =
        (slot == 0 && As<op::Cast>(node)) || (As<op::Mul>(node) && ScalarOf(node->input(1 - slot)));
    if (is_multiple && !TermsOf(*node->input(slot)).empty()) return {node->input(slot)};
  }
  return {};
}

bool IsRmsNorm(const Node* node) {
  return node && (As<op::RmsNorm>(node) || node->IsAnyOf({"RMSNormalization"}));
}

class Stream {
 public:
  // The stream that the graph's last norm of a sum reads. An encoder's head may have later norms.
  explicit Stream(const Graph& graph) {
    std::vector<Value*> open;
    for (const Node* node : graph.nodes()) {
      std::vector<Value*> inputs = NormalizedInputs(*node);
      if (inputs.size() > 1 || (inputs.size() == 1 && !TermsOf(*inputs[0]).empty())) {
        open = std::move(inputs);
        last_norm_ = node;
      }
    }
    while (!open.empty()) {
      Value* value = open.back();
      open.pop_back();
      const std::vector<Value*> terms = TermsOf(*value);
      if ((terms.empty() ? branches_ : sums_).insert(value).second)
        open.insert(open.end(), terms.begin(), terms.end());
    }
  }

  // The largest magnitude that the stream may be expected to reach.
  float Peak(const ActivationProfile* profile) const {
    float peak = BoundFromGains();
    for (const auto* values : {&sums_, &branches_}) {
      for (const Value* value : *values) {
        if (profile && profile->peaks.contains(value->name()))
          peak = std::max(peak, kHeadroom * profile->peaks.at(value->name()));
      }
    }
    return peak;
  }

  // The first node that needs the stream's own magnitude, or null.
  const Node* FindObstacle() const {
    for (const Value* sum : sums_) {
      for (const Use& use : sum->uses()) {
        if (!TakesScaled(use) && !ReadsOnlyShape(*use.node) && !MatrixOf(*use.node))
          return use.node;
      }
    }
    return nullptr;
  }

  void Scale(float factor, PassContext& context) const {
    absl::linked_hash_set<Node*> norms;
    for (Value* sum : sums_) {
      for (const Use use : std::vector(sum->uses().begin(), sum->uses().end())) {
        if (IsNormInput(use)) norms.insert(use.node);
        // Gemma 4's gate for the per-layer embeddings multiplies the stream itself.
        if (MatrixOf(*use.node)) ScaleLinear(*use.node, 1 / factor, context);
      }
    }
    for (Value* branch : branches_) {
      std::vector<Use> uses;
      std::ranges::copy_if(branch->uses(), std::back_inserter(uses),
                           [&](const Use& use) { return TakesScaled(use); });
      Value* scaled = ScaleBranch(*branch, uses.size() == branch->uses().size(), factor, context);
      for (const Use& use : uses) {
        use.node->SetInput(use.slot, scaled);
        if (IsNormInput(use)) norms.insert(use.node);
      }
    }
    for (Node* norm : norms) {
      const float usual = NormalizedInputs(*norm).size() == 1 ? 1e-5F : 1e-12F;
      norm->attributes.Set("epsilon", norm->attributes.Float("epsilon", usual) * factor * factor);
    }
  }

 private:
  static bool IsNormInput(const Use& use) {
    return std::cmp_less(use.slot, NormalizedInputs(*use.node).size());
  }

  bool TakesScaled(const Use& use) const {
    const auto is_sum = [&](Value* output) { return sums_.contains(output); };
    if (std::ranges::any_of(use.node->outputs(), is_sum)) return true;
    const bool has_bias = use.node->input(As<op::SkipRmsNorm>(use.node) ? 3 : 4) != nullptr;
    const Value* sum = use.node->output(op::SkipRmsNorm::kSum);
    return IsNormInput(use) && !has_bias && (!sum || sum->uses().empty()) &&
           (use.node == last_norm_ || NormalizedInputs(*use.node).size() == 1);
  }

  // A branch that ends in a norm, as Gemma's do, gives at most its gain times the root of its
  // width.
  float BoundFromGains() const {
    std::vector<float> sums;
    for (const Value* branch : branches_) {
      const std::optional<Tensor> gain =
          IsRmsNorm(branch->producer()) ? branch->producer()->input(1)->constant() : std::nullopt;
      const std::vector<float> gains =
          gain ? gain->SmallFloats().value_or(std::vector<float>()) : std::vector<float>();
      sums.resize(std::max(sums.size(), gains.size()));
      for (size_t i = 0; i < gains.size(); ++i) sums[i] += std::abs(gains[i]);
    }
    return sums.empty() ? 0 : std::ranges::max(sums) * std::sqrt(static_cast<float>(sums.size()));
  }

  static void ScaleOperand(Node& node, int slot, float factor) {
    SetConstantInput(node, slot, Scaled(*node.input(slot)->constant(), factor));
  }

  static Value* Times(Value& value, float factor, Node* position, PassContext& context) {
    GraphBuilder builder(context.model(), position, value.name(), position->origin);
    return builder.Add("Mul", {&value, builder.Scalar(value.type.dtype, factor)});
  }

  // The product is scaled before it could overflow. Quantized weights stay as they are.
  static void ScaleLinear(Node& matmul, float factor, PassContext& context) {
    if (MatrixOf(matmul)->is_quantized) {
      matmul.SetInput(0, Times(*matmul.input(0), factor, &matmul, context));
    } else {
      ScaleOperand(matmul, 1, factor);
    }
  }

  // Gives the scaled branch. Its own constants take the factor only if `is_private`.
  static Value* ScaleBranch(Value& branch, bool is_private, float factor, PassContext& context) {
    Node* node = branch.producer();
    if (node && is_private && ScaleConstants(*node, factor, context)) return &branch;
    return Times(branch, factor, node ? node->next() : *context.graph().nodes().begin(), context);
  }

  static bool ScaleConstants(Node& node, float factor, PassContext& context) {
    if (IsRmsNorm(&node) && node.input(1)->constant()) {
      ScaleOperand(node, 1, factor);
      return true;
    }
    if (const auto matrix = MatrixOf(node); matrix && !matrix->bias) {
      ScaleLinear(node, factor, context);
      return true;
    }
    const auto scale_input = [&](int slot) {
      Node* producer = node.input(slot)->producer();
      return producer && SoleReader(*node.input(slot)) == &node &&
             ScaleConstants(*producer, factor, context);
    };
    if (As<op::Cast>(&node)) return scale_input(0);
    for (const int slot : {0, 1}) {
      const bool is_bias = As<op::Add>(&node) && node.input(slot)->constant();
      if (is_bias ? scale_input(1 - slot) : As<op::Mul>(&node) && node.input(slot)->constant()) {
        ScaleOperand(node, slot, factor);
        return true;
      }
    }
    return false;
  }

  const Node* last_norm_ = nullptr;
  absl::linked_hash_set<Value*> sums_;
  // What the embedding and the layers add to the stream.
  absl::linked_hash_set<Value*> branches_;
};

// Validation gives the shift that the build chose.
Status ScaleResidual(PassContext& context) {
  int& shift = context.changes().residual_shift;
  const bool computes_in_fp16 = context.contract().computes_in_fp16();
  if (!computes_in_fp16 && shift <= 0) return OkStatus();
  const Stream stream(context.graph());
  if (computes_in_fp16) {
    const float peak = stream.Peak(IsFloatSource(context.graph()) ? context.Profile() : nullptr);
    if (!(peak > kLargestFp16)) return OkStatus();
    if (const Node* obstacle = stream.FindObstacle()) {
      context.Warn(absl::StrFormat(
          "the residual stream may reach %.3g, which overflows fp16, and %s needs it unscaled",
          peak, Describe(*obstacle)));
      return OkStatus();
    }
    shift =
        static_cast<int>(std::min<float>(std::ceil(std::log2(peak / kLargestFp16)), kLargestShift));
    context.Note(absl::StrFormat(
        "the residual stream may reach %.3g, so it is divided by %d for fp16", peak, 1 << shift));
  }
  stream.Scale(std::ldexp(1.F, -shift), context);
  context.Count();
  return OkStatus();
}

const Registered kPass({"scale_residual",
                        "Divides the residual stream by a power of two, so that it fits fp16",
                        {{"", ScaleResidual}},
                        Stage::kPrepare});

}  // namespace
}  // namespace npuc

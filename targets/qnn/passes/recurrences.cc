// Convolutions and recurrences for a step of T tokens, with no loop and in ranks of at most 4.
//
// For one head, the rows of Q, K and V are tokens, g is the column of log decays and b that of the
// rates. Both are 0 for padding, which so leaves the state S as it was. * is element-wise.
//
//   D  = exp(the sum of g after token j, up to token i), for j <= i
//   e  = exp(the sum of g up to token i)
//   r  = exp(the sum of g after token i)
//   U  = (I + b * (K K^T) * D, below the diagonal)^-1 (b * (V - e * (K S)))     the delta rule
//   U  = b * V                                                                  Mamba's scan
//   Y  = e * (Q S) + ((Q K^T) * D) U
//   S' = e[last] S + (K * r)^T U
#include "ir/ops/recurrent.h"
#include "passes/lower/canonical_form.h"
#include "targets/qnn/layout.h"
#include "targets/qnn/passes/passes.h"
#include "targets/qnn/passes/window.h"
#include "weights/views/matrix_views.h"

namespace npuc::qnn {
namespace {

using op::CausalConv;
using op::Recurrence;

// The cost of a window grows with the cube of its length.
constexpr int64_t kLongestWindow = 512;
// Nothing is left of a state after such a decay, and a window's sum of them still fits fp16.
constexpr float kLeastLogDecay = -30;

bool SwapsRowsAndChannels(const Node* node) {
  const auto transpose = As<op::Transpose>(node);
  return transpose && transpose->permutation(3) == Ints{0, 2, 1};
}

class RecurrenceWriter {
 public:
  explicit RecurrenceWriter(PassContext& context) : context_(context), masks_(context) {}

  // Shifted products lose less than the HTP's depthwise Conv does. They run along the channels, as
  // the projections around them do.
  void Replace(const CausalConv& convolution) {
    GraphBuilder builder = BuilderAfter(convolution.node(), context_);
    const int64_t kept = convolution.taps() - 1;
    const Node* before = convolution.x()->producer();
    Value* rows = SwapsRowsAndChannels(before) ? before->input(0)
                                               : builder.Transpose(convolution.x(), {0, 2, 1});
    Value* past = CopyOfState(convolution.input(CausalConv::kPast), builder);
    Value* joined =
        builder.Add("Concat", {builder.Transpose(past, {0, 2, 1}), rows}, {{"axis", 1}});
    const Tensor taps = Transposed(convolution.input(CausalConv::kKernel)
                                       ->constant()
                                       ->Reshaped({convolution.channels(), kept + 1}));
    Value* sum = convolution.input(CausalConv::kBias);
    for (int64_t tap = 0; tap <= kept; ++tap) {
      Value* shifted = Slice(joined, 1, tap, tap < kept ? tap - kept : INT64_MAX, builder);
      Value* product = builder.Add("Mul", {shifted, builder.Constant("tap", Rows(taps, tap, 1))});
      sum = sum ? builder.Add("Add", {product, sum}) : product;
    }
    Value* history = builder.Add("MatMul", {masks_.History(kept, rows->type.dtype), joined});
    Graph::Supersede(*convolution.node().output(1), *builder.Transpose(history, {0, 2, 1}));
    if (const Node* after = SoleReader(*convolution.y()); SwapsRowsAndChannels(after)) {
      ReplaceAndSweep(*after->output(), *sum);
    } else {
      ReplaceAndSweep(*convolution.y(), *builder.Transpose(sum, {0, 2, 1}));
    }
  }

  void Replace(const Recurrence& recurrence) {
    GraphBuilder builder = BuilderAfter(recurrence.node(), context_);
    const auto times = [&](Value* a, Value* b) { return builder.Add("Mul", {a, b}); };
    const auto product = [&](Value* a, Value* b) { return builder.Add("MatMul", {a, b}); };
    const auto transposed = [&](Value* x) { return builder.Transpose(x, {0, 1, 3, 2}); };
    const auto by_head = [&](int slot) {
      return builder.Transpose(builder.Reshape(recurrence.input(slot),
                                               {1, -1, recurrence.heads(), recurrence.width(slot)}),
                               {0, 2, 1, 3});
    };
    Value* state = CopyOfState(recurrence.input(Recurrence::kPast), builder);
    Value* q = by_head(Recurrence::kQueries);
    Value* k = by_head(Recurrence::kKeys);
    Value* u = by_head(Recurrence::kValues);
    Value* b = by_head(Recurrence::kRate);
    b = times(b, masks_.Real());
    Value* g = builder.Add(
        "Max", {by_head(Recurrence::kLogDecay), builder.Scalar(DType::kFloat32, kLeastLogDecay)});
    g = times(g, masks_.Real());

    // Each sum has only its own terms, since a difference of running sums would cancel in fp16.
    Value* g_columns = transposed(g);
    Value* terms = times(masks_.Lower(), g_columns);
    Value* d = builder.Add("Exp", {product(terms, masks_.StrictlyLower())});
    d = MarkAsUnit(times(d, masks_.Lower()));
    Value* e = builder.Add("Exp", {product(masks_.Lower(), g)});
    Value* r = MarkAsUnit(builder.Add("Exp", {product(masks_.StrictlyUpper(), g)}));

    Value* k_columns = transposed(k);
    if (recurrence.is_delta_rule()) u = builder.Add("Sub", {u, times(e, product(k, state))});
    u = times(b, u);
    if (recurrence.is_delta_rule()) {
      Value* overlaps = times(times(b, product(k, k_columns)), d);
      u = product(MarkAsUnit(InvertUnitLower(overlaps, builder)), u);
    }
    Value* y = builder.Add(
        "Add", {times(e, product(q, state)), product(times(product(q, k_columns), d), u)});
    Value* present = builder.Add("Add", {times(Slice(e, 2, -1, INT64_MAX, builder), state),
                                         product(transposed(times(k, r)), u)});
    Graph::Supersede(*recurrence.node().output(1), *present);
    ReplaceAndSweep(
        *recurrence.y(),
        *builder.Reshape(builder.Transpose(y, {0, 2, 1, 3}),
                         {1, -1, recurrence.heads() * recurrence.width(Recurrence::kValues)}));
  }

 private:
  static Value* Slice(Value* x, int64_t axis, int64_t first, int64_t end, GraphBuilder& builder) {
    return builder.Add(
        "Slice", {x, builder.Integers({first}), builder.Integers({end}), builder.Integers({axis})});
  }

  Value* MarkAsUnit(Value* factor) const {
    context_.graph().Rename(*factor, StrCat(factor->name(), kUnitSuffix));
    return factor;
  }

  // The runtime gives a state's input and output one buffer, and the NPU may write a part of the
  // new state before it has read all of the old. So it reads a copy, which the CPU makes.
  Value* CopyOfState(Value* past, GraphBuilder& builder) const {
    Value* copy = builder.Add("Identity", {past});
    context_.graph().Rename(*copy, StrCat(kCopyPrefix, past->name()));
    return copy;
  }

  // The inverse of I + the strictly lower part of `a`, from diagonal blocks of twice the size each
  // time. The shorter product (I - A)(I + A^2)(I + A^4)... cancels in fp16 where a token repeats.
  Value* InvertUnitLower(Value* a, GraphBuilder& builder) {
    const auto corners = [&](int64_t half) {
      return builder.Add("Mul", {a, masks_.Corners(half)});
    };
    Value* inverse = builder.Add("Sub", {masks_.Identity(), corners(1)});
    for (int64_t half = 2; half < context_.contract().prefill_length; half *= 2) {
      Value* left = builder.Add("MatMul", {inverse, corners(half)});
      inverse = builder.Add("Sub", {inverse, builder.Add("MatMul", {left, inverse})});
    }
    return inverse;
  }

  PassContext& context_;
  WindowMasks masks_;
};

Status WriteRecurrences(PassContext& context) {
  std::vector<Node*> nodes = context.graph().nodes();
  std::erase_if(nodes, [](const Node* node) { return !op::StateSlots::Of(*node); });
  if (nodes.empty()) return OkStatus();
  RecurrenceWriter writer(context);
  for (const Node* node : nodes) {
    if (const auto convolution = As<CausalConv>(node)) {
      if (!node->input(CausalConv::kKernel)->constant())
        return UnsupportedModel(Describe(*node), ": its kernel is no constant");
      writer.Replace(*convolution);
    } else if (context.contract().prefill_length > kLongestWindow) {
      return BadInput("with linear attention, --prefill-length is at most ", kLongestWindow);
    } else {
      writer.Replace(Recurrence(*node));
    }
    context.Count();
  }
  std::erase_if(context.model().opsets,
                [](const Opset& each) { return each.domain == kLayerDomain; });
  return OkStatus();
}

const Registered kPass({std::string(kRecurrences),
                        "For qnn: spells convolutions and recurrences with no loop, and keeps "
                        "padding from their states",
                        {{"", WriteRecurrences}},
                        npuc::Stage::kFixed});

}  // namespace
}  // namespace npuc::qnn

#include "targets/openvino/passes/recurrences.h"

namespace npuc::openvino {
namespace {

using op::CausalConv;
using op::Recurrence;

// One token's step of the delta rule, with the operators and the axes of the Loop that Intel's
// exporter writes, which the plugins know. It writes its result into a row of the last carried
// value.
void WriteStep(Node& loop, Ops step) {
  Graph& body = *loop.bodies()[0];
  const auto input = [&](std::string_view name, DType dtype, int rank) {
    return body.AddInput(body.UniqueValueName(StrCat(loop.name, "/", name)), {dtype, Shape(rank)});
  };
  const auto vector = [&](std::string_view name) {
    return step.Add("Squeeze",
                    {input(name, DType::kFloat32, 4), step.Integers({LoopForm::kTokenAxis})});
  };
  const auto times = [&](Value* a, Value* b) { return step.Add("Multiply", {a, b}); };
  Value* token = input("token", DType::kInt32, 0);
  Value* query = vector("query");
  Value* key = step.Unsqueeze(vector("key"), {-1});
  Value* value = vector("value");
  Value* log_decay = input("log_decay", DType::kFloat32, 3);
  Value* rate = input("rate", DType::kFloat32, 3);
  Value* state = input("state", DType::kFloat32, 4);
  Value* results = input("results", DType::kFloat32, 4);

  state = times(state, step.Unsqueeze(step.Add("Exp", {log_decay}), {-1}));

  value = step.Add("Subtract", {value, step.ReduceSum(times(state, key), -2, false)});
  state = step.Add("Add", {state, times(key, step.Unsqueeze(times(value, rate), {-2}))});
  Value* row = step.ReduceSum(times(state, step.Unsqueeze(query, {-1})), -2, true);
  body.AddOutput(*step.Constant("goes_on", Tensor::Filled(DType::kBool, {}, 1)));
  body.AddOutput(*state);
  body.AddOutput(*step.Add("ScatterUpdate", {results, step.Unsqueeze(token, {0}), row,
                                             step.Integer(LoopForm::kTokenAxis)}));
}

ScanResults LoopOverTokens(const ScanOperands& x, Value* past, Ops& ops) {
  Value* shape = ops.Add("ShapeOf", {x.values});
  const std::vector<Value*> last = ops.AddWithOutputs(
      "Loop",
      {ops.Gather(shape, ops.Integer(LoopForm::kTokenAxis), 0),
       ops.Constant("goes_on", Tensor::Filled(DType::kBool, {}, 1)), x.queries, x.keys, x.values,
       x.log_decay, x.rate, past, ops.Broadcast(ops.Scalar(0), shape, "numpy")},
      LoopForm::kCarried);
  WriteStep(*last[0]->producer(), ops.InBodyOf(*last[0]->producer()));
  return {last[0], last[1]};
}

}  // namespace

Value* RecurrenceLowering::Length() {
  Ops& ops = prologue_.shared;
  if (!length_) length_ = ops.Gather(prologue_.shape_of_tokens, ops.Integers({1}), 0);
  return length_;
}

Value* RecurrenceLowering::RealTokens() {
  if (real_tokens_) return real_tokens_;
  Ops ops = prologue_.shared.Within("real_tokens");
  Value* token_axis = ops.Integers({1});
  Value* total = ops.Gather(ops.Add("ShapeOf", {prologue_.mask}), token_axis, 0);
  return real_tokens_ = ops.Add("Slice", {prologue_.mask, ops.Add("Subtract", {total, Length()}),
                                          total, ops.Integers({1}), ops.Integers({1})});
}

Value* RecurrenceLowering::RealFactors() {
  Ops ops = prologue_.shared.Within("real_tokens");
  if (!real_factors_)
    real_factors_ = ops.Unsqueeze(ops.Convert(RealTokens(), DType::kFloat32), {1});
  return real_factors_;
}

// With p tokens of padding, place j takes input max(j - p, 0) up to the first real token.
Value* RecurrenceLowering::PaddingFirst(int64_t kept) {
  Value*& order = orders_[kept];
  if (order) return order;
  Ops ops = prologue_.shared.Within("padding_first");
  Value* padding = ops.Add("Subtract", {Length(), ops.ReduceSum(RealTokens(), 1, true)});
  Value* places = ops.Add(
      "Subtract", {ops.Count(ops.Add("Add", {Length(), ops.Integer(kept)})), ops.Integer(1)});
  Value* moved = ops.Add("Subtract", {places, padding});
  return order = ops.Add("Select", {ops.Add("Greater", {ops.Integer(kept), moved}),
                                    ops.Add("Maximum", {moved, ops.Integer(0)}), places});
}

Value* RecurrenceLowering::Convolve(const CausalConv& convolution, std::span<Value* const> x,
                                    Ops& ops) {
  const int64_t kept = convolution.taps() - 1;
  Value* joined = nullptr;
  const auto update = [&](Value* past) {
    joined =
        ops.Add("Gather",
                {ops.Concat({past, x[CausalConv::kInput]}, -1), PaddingFirst(kept), ops.Integer(2)},
                {{"batch_dims", "1"}});
    return ops.Slice(joined, -kept, INT64_MAX);
  };
  prologue_.UpdateState(StateKind::kConvolution, {convolution.channels(), kept}, update, ops);
  Value* y = ops.Add("GroupConvolution", {joined, ops.Unsqueeze(x[CausalConv::kKernel], {1})});
  return x[CausalConv::kBias] ? ops.Add("Add", {y, ops.Unsqueeze(x[CausalConv::kBias], {1})}) : y;
}

Value* RecurrenceLowering::Recur(const Recurrence& recurrence, std::span<Value* const> x,
                                 Ops& ops) {
  const int64_t heads = recurrence.heads();
  const auto by_head = [&](int slot) {
    return ops.Transpose(ops.Reshape(x[slot], {0, 0, heads, recurrence.width(slot)}), {0, 2, 1, 3});
  };
  const auto masked = [&](int slot) {
    return ops.Add("Multiply", {ops.Transpose(x[slot], {0, 2, 1}), RealFactors()});
  };
  const ScanOperands operands = {
      by_head(Recurrence::kQueries),       by_head(Recurrence::kKeys),
      by_head(Recurrence::kValues),        masked(Recurrence::kLogDecay),
      masked(Recurrence::kRate),           heads,
      recurrence.width(Recurrence::kKeys), recurrence.width(Recurrence::kValues)};
  if (!recurrence.is_delta_rule() && !scan_)
    scan_.emplace(Length(), prologue_.shared.Within("chunks"));
  ScanResults results = {};
  const auto update = [&](Value* past) {
    results = recurrence.is_delta_rule() ? LoopOverTokens(operands, past, ops)
                                         : scan_->Scan(operands, past, ops);
    return results.state;
  };
  prologue_.UpdateState(StateKind::kRecurrent, {heads, operands.key_size, operands.value_size},
                        update, ops);
  return ops.Reshape(ops.Transpose(results.rows, {0, 2, 1, 3}),
                     {0, 0, heads * operands.value_size});
}

}  // namespace npuc::openvino

#include "targets/openvino/passes/chunked_scan.h"

namespace npuc::openvino {

ChunkedScan::Triangles ChunkedScan::Triangles::OfSize(Value* size, Ops ops) {
  Value* columns = ops.Count(size);
  Value* rows = ops.Unsqueeze(columns, {1});
  const auto where = [&](std::string_view comparison) {
    return ops.Convert(ops.Add(comparison, {rows, columns}), DType::kFloat32);
  };
  return {where("GreaterEqual"), where("Greater")};
}

// Each exponent is a sum of its own. A difference of two running sums would cancel in fp16.
Value* ChunkedScan::Triangles::Decays(Value* log_decays, Ops& ops) const {
  Value* sums = ops.MatMul(ops.Add("Multiply", {lower, log_decays}), strictly_lower, false);
  return ops.Add("Multiply", {ops.Add("Exp", {sums}), lower});
}

ChunkedScan::ChunkedScan(Value* length, Ops shared) : length_(length) {
  constexpr int64_t kChunk = 64;
  Value* one = shared.Integers({1});
  Value* tokens = shared.Add("Minimum", {length, shared.Integers({kChunk})});
  Value* chunks = shared.Add("Divide", {shared.Add("Add", {length, shared.Integers({kChunk - 1})}),
                                        shared.Integers({kChunk})});
  chunking_ = shared.Concat({chunks, tokens}, 0);
  Value* missing = shared.Add("Subtract", {shared.Add("Multiply", {chunks, tokens}), length});
  padding_ = shared.Add("Multiply", {missing, shared.Integers({0, 0, 1, 0})});
  within_ = Triangles::OfSize(tokens, shared.Within("within"));
  across_ = Triangles::OfSize(shared.Add("Add", {chunks, one}), shared.Within("across"));
}

Value* ChunkedScan::InChunks(Value* x, int64_t width, Ops& ops) const {
  return ops.Add("Reshape",
                 {ops.Add("Pad", {x, ops.Integers({0, 0, 0, 0}), padding_}),
                  ops.Concat({ops.Integers({-1}), chunking_, ops.Integers({width})}, 0)});
}

ScanResults ChunkedScan::Scan(const ScanOperands& x, Value* past, Ops& ops) const {
  const auto times = [&](Value* a, Value* b) { return ops.Add("Multiply", {a, b}); };
  const auto transposed = [&](Value* a) { return ops.Transpose(a, {0, 1, 3, 2}); };
  const int64_t state_size = x.key_size * x.value_size;
  Value* queries = InChunks(x.queries, x.key_size, ops);
  Value* keys = InChunks(x.keys, x.key_size, ops);
  Value* writes = InChunks(times(x.values, ops.Unsqueeze(x.rate, {3})), x.value_size, ops);
  Value* log_decays = transposed(InChunks(ops.Unsqueeze(x.log_decay, {3}), 1, ops));

  Value* decays = within_.Decays(log_decays, ops);
  Value* own = ops.MatMul(times(ops.MatMul(queries, keys, true), decays), writes, false);
  Value* until_end = ops.Slice(decays, -1, INT64_MAX, 1, 2);
  Value* written = ops.MatMul(times(transposed(keys), until_end), writes, false);

  // The incoming state counts as the write of one more chunk, before the others.
  Value* totals = ops.Reshape(ops.ReduceSum(log_decays, 3, true), {0, 1, 1, -1});
  totals = ops.Add("Pad", {totals, ops.Integers({0, 0, 0, 1}), ops.Integers({0, 0, 0, 0})});
  Value* all_writes = ops.Concat(
      {ops.Reshape(past, {-1, 1, 1, state_size}), ops.Reshape(written, {0, 1, -1, state_size})}, 2);
  Value* states = ops.MatMul(across_.Decays(totals, ops), all_writes, false);
  Value* incoming = ops.Reshape(ops.Slice(states, 0, -1, 1, 2), {0, -1, x.key_size, x.value_size});
  Value* since_start = ops.Add("Exp", {ops.ReduceSum(times(within_.lower, log_decays), 3, true)});
  Value* rows = ops.Add("Add", {own, times(since_start, ops.MatMul(queries, incoming, false))});

  Value* state =
      ops.Reshape(ops.Slice(states, -1, INT64_MAX, 1, 2), {-1, x.heads, x.key_size, x.value_size});
  Value* first_axis = ops.Integers({0});
  Value* batch = ops.Gather(ops.Add("ShapeOf", {x.values}), first_axis, 0);
  rows =
      ops.Add("Reshape", {rows, ops.Concat({batch, ops.Integers({x.heads, -1, x.value_size})}, 0)});
  return {state, ops.Add("Slice",
                         {rows, ops.Integers({0}), length_, ops.Integers({1}), ops.Integers({2})})};
}

}  // namespace npuc::openvino

#include "targets/coreml/checks/host.h"

#include <numeric>

#include "ir/ops.h"
#include "passes/utils/edits.h"
#include "targets/coreml/checks/to_onnx.h"
#include "targets/coreml/mil/decode_step.h"
#include "targets/coreml/stateful/names.h"
#include "weights/views/matrix_views.h"

namespace npuc::coreml {
namespace {

// FeedsAt(), for caches of `length` tokens.
Arrays PositionFeeds(const Packages& packages, int64_t position, int64_t tokens, int64_t length) {
  Ints positions(tokens);
  std::iota(positions.begin(), positions.end(), position);
  std::vector<float> mask(tokens * length, mil::kMasked);
  for (int64_t row = 0; row < tokens; ++row)
    std::fill_n(&mask[row * length], positions[row] + 1, 0);
  const Array first = Array::OfInts(DType::kInt32, {1}, {&position, 1});
  if (packages.is_stateful()) {
    return {{stateful::kPositionIds, Array::OfInts(DType::kInt32, {tokens}, positions)},
            {stateful::kCausalMask, Array::OfFloats(DType::kFloat32, {1, 1, tokens, length}, mask)},
            {stateful::kFirstPosition, first}};
  }
  std::vector<float> update(length);
  update[position] = 1;
  return {{mil::kPosition, first},
          {mil::kPaddingMask, Array::OfFloats(DType::kFloat32, {1, length}, mask)},
          {mil::kUpdateMask, Array::OfFloats(DType::kFloat32, {1, length}, update)}};
}

Ints RowsDims(const Packages& packages, int64_t tokens) {
  return packages.is_stateful() ? Ints{1, tokens, packages.width} : Ints{1, packages.width, 1, 1};
}

// Calls a function that takes `window` tokens. It pads with the last one, whose keys and values
// stay behind the mask until later tokens replace them.
class HostConvention final : public CallingConvention {
 public:
  HostConvention(const Packages& packages, int64_t window, bool has_open_caches)
      : CallingConvention(window), packages_(packages), has_open_caches_(has_open_caches) {}

  // Each step copies a static cache whole, so a chat starts with short caches.
  int64_t CacheCapacityFor(int64_t length) const override {
    return has_open_caches_ ? std::max<int64_t>(2 * length, 128) : INT64_MAX;
  }

  StatusOr<std::vector<CarriedState>> StartStates(const Graph& graph, int64_t room) const override {
    return ZeroStates(graph, room);
  }

  StatusOr<Arrays> FeedsFor(const Graph& /*graph*/, const Call& call) const override {
    if (call.past >= packages_.cache_length)
      return BadInput("its cache holds only ", packages_.cache_length, " tokens");
    const auto window = static_cast<int64_t>(longest_call());
    Array rows{DType::kFloat32, RowsDims(packages_, window)};
    for (size_t i = 0; i < longest_call(); ++i) {
      ABSL_ASSIGN_OR_RETURN(
          const Array row,
          EmbeddingOf(packages_, call.tokens[std::min(i, call.tokens.size() - 1)]));
      rows.bytes += row.bytes;
    }
    Arrays feeds = PositionFeeds(packages_, call.past, window,
                                 has_open_caches_ ? call.room : packages_.cache_length);
    feeds[kEmbeddingsName] = std::move(rows);
    return feeds;
  }

 private:
  const Packages& packages_;
  bool has_open_caches_;
};

// Whether only the caches, the mask and the targets of Reshapes state the caches' length. A
// window's mask has a constant of it.
bool CanOpenCaches(const Graph& graph, int64_t length) {
  return std::ranges::none_of(graph.nodes(), [&](const Node* node) {
    const std::optional<Ints> target =
        As<op::Reshape>(node) ? op::Reshape(*node).target() : std::nullopt;
    if (target && std::ranges::count(*target, length) > 0 &&
        std::ranges::count(*target, length) + std::ranges::count(*target, -1) > 1)
      return true;
    const auto has_length = [&](const Value* x) {
      return x && x->initializer() && std::ranges::count(x->initializer()->dims(), length) > 0;
    };
    return !node->IsAnyOf({"Gather", "Gemm"}) && std::ranges::any_of(node->inputs(), has_length);
  });
}

// Lets the stateful form's emulation take caches of any length.
void OpenCaches(Graph& graph, int64_t length) {
  for (Value* input : graph.inputs()) {
    if (input->port.role == Port::kState)
      input->type = input->type.WithDim(2, Dim::Symbol("capacity"));
    if (input->name() == stateful::kCausalMask)
      input->type = input->type.WithDim(3, Dim::Symbol("capacity"));
  }
  for (Node* node : graph.nodes()) {
    for (Value* result : node->outputs()) {
      if (result) result->type.shape.reset();
    }
    std::optional<Ints> target = As<op::Reshape>(node) ? op::Reshape(*node).target() : std::nullopt;
    if (!target || std::ranges::count(*target, length) == 0) continue;
    std::ranges::replace(*target, length, -1);
    SetConstantInput(*node, 1, Tensor::FromInts({std::ssize(*target)}, *target));
  }
}

}  // namespace

Arrays FeedsAt(const Packages& packages, int64_t position, int64_t tokens) {
  return PositionFeeds(packages, position, tokens, packages.cache_length);
}

Arrays FeedsAt(const Packages& packages, int64_t position, Array row) {
  Arrays feeds = FeedsAt(packages, position, 1);
  row.dims = RowsDims(packages, 1);
  feeds[kEmbeddingsName] = std::move(row);
  return feeds;
}

StatusOr<Array> EmbeddingOf(const Packages& packages, int64_t token) {
  const std::optional<Tensor>& table = packages.embeddings;
  if (!table || token < 0 || token >= table->dims()[0])
    return BadInput("the bundle has no embedding for the token ", token);
  ABSL_ASSIGN_OR_RETURN(const Array row, Array::Read(Rows(*table, token, 1)));
  return row.RoundedTo(DType::kFloat32);
}

std::vector<const Model*> Chained(const Model* first, std::span<const Model> rest) {
  std::vector<const Model*> functions;
  if (first) functions.push_back(first);
  for (const Model& function : rest) functions.push_back(&function);
  return functions;
}

StatusOr<Executable> ExecutableOf(const Packages& packages, int threads) {
  MatrixCache matrices;
  const auto emulate = [&](std::span<const Model> functions) {
    return ToOnnx(Chained(nullptr, functions), packages.vocabulary, /*rounds=*/false, &matrices);
  };
  ABSL_ASSIGN_OR_RETURN(Emulation decode, emulate(packages.programs));
  ABSL_ASSIGN_OR_RETURN(Emulation prefill, emulate(packages.prefills));
  const bool opens = packages.is_stateful() &&
                     CanOpenCaches(*decode.model.graph, packages.cache_length) &&
                     CanOpenCaches(*prefill.model.graph, packages.cache_length);
  const auto executable = [&](Model& model, int64_t window) {
    if (opens) OpenCaches(*model.graph, packages.cache_length);
    return Executable{std::move(model), SessionSetup{.threads = threads},
                      std::make_shared<HostConvention>(packages, window, opens),
                      /*stands_for_fp16=*/true};
  };
  Executable result = executable(decode.model, 1);
  if (packages.is_stateful())
    result.prefill =
        std::make_shared<Executable>(executable(prefill.model, packages.prefill_length));
  return result;
}

}  // namespace npuc::coreml

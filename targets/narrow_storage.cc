#include "targets/narrow_storage.h"

#include <algorithm>

#include "ir/builder.h"
#include "ir/extract.h"
#include "ir/onnx/reader.h"
#include "ir/ops.h"
#include "weights/views/cast.h"

namespace npuc {
namespace {

constexpr std::string_view kSuffix = ".narrow";
// A smaller constant is not worth a node, and ONNX Runtime folds no larger one.
constexpr uint64_t kSmallest = 8 * kKiB;
constexpr uint64_t kLargest = 1000 * kMiB;
// The first opset whose Cast takes bf16.
constexpr int64_t kOpsetOfBf16 = 13;

bool ReadsWeights(const Use& use) {
  const Node* node = use.node;
  return As<op::MatMul>(node) || As<op::MatMulNBits>(node) || As<op::GatherBlockQuantized>(node) ||
         As<op::MoE>(node) || As<op::QMoE>(node);
}

std::optional<Tensor> NarrowFormOf(const Value& constant) {
  const Tensor& data = *constant.initializer();
  if (constant.kind() != Value::Kind::kConstant || data.byte_size() < kSmallest ||
      data.byte_size() > kLargest || constant.uses().empty() ||
      !std::ranges::all_of(constant.uses(), ReadsWeights)) {
    return std::nullopt;
  }
  return NarrowOriginalOf(data);
}

}  // namespace

std::optional<Model> Narrower::WithNarrowConstants(const Model& model) {
  const auto is_wide = [](const Value* constant) { return NarrowFormOf(*constant).has_value(); };
  if (model.opset("") < kOpsetOfBf16 || std::ranges::none_of(model.graph->initializers(), is_wide))
    return std::nullopt;
  Model copy = Clone(model);
  Graph& graph = *copy.graph;
  Node* first = graph.nodes().front();
  for (Value* constant : std::vector(graph.initializers())) {
    const std::optional<Tensor> narrow = NarrowFormOf(*constant);
    if (!narrow) continue;
    const Tensor& wide = *constant->initializer();
    const Tensor& shared = known_.try_emplace(&wide.recipe(), wide, *narrow).first->second.second;
    Value* stored = graph.AddConstant(graph.UniqueValueName(StrCat(constant->name(), kSuffix)),
                                      shared.Reshaped(wide.dims()));
    Graph::Supersede(*constant,
                     *GraphBuilder(copy, first, stored->name()).Cast(stored, DType::kFloat32));
  }
  graph.RemoveUnusedConstants();
  return copy;
}

StatusOr<Model> LoadBundledOnnx(const fs::path& file) {
  ABSL_ASSIGN_OR_RETURN(Model model, LoadOnnx(file));
  Graph& graph = *model.graph;
  for (Node* node : graph.nodes()) {
    const Value* stored = As<op::Cast>(node) ? node->input(0) : nullptr;
    if (!stored || !stored->initializer() || !stored->name().ends_with(kSuffix) ||
        !node->output() || !IsActivationType(stored->type.dtype) ||
        node->attributes.Int("to") != static_cast<int>(DType::kFloat32)) {
      continue;
    }
    const Tensor wide = CastFinite(*stored->initializer(), DType::kFloat32);
    Graph::Supersede(*node->output(), *graph.AddConstant(graph.UniqueValueName("wide"), wide));
    graph.Erase(*node);
  }
  graph.RemoveUnusedConstants();
  return model;
}

}  // namespace npuc

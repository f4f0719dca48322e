#include "frontends/encoder/exports.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "ir/encoder_graph.h"
#include "ir/ops.h"
#include "weights/views/matrix_views.h"

namespace npuc {
namespace {

// An exporter stores equal tensors once, and names the others by Identity nodes.
std::optional<Tensor> WeightsOf(const Value* value) {
  if (value && value->producer() && value->producer()->IsAnyOf({"Identity"}))
    value = value->producer()->input(0);
  const Tensor* data = value ? value->initializer() : nullptr;
  return data && IsActivationType(data->dtype()) ? std::optional(*data) : std::nullopt;
}

// An exporter transposes a matrix and gives it a number for a name. Its bias or its node keeps the
// module's name.
std::string ModuleOf(const Node& matmul) {
  for (const Use& use : matmul.output()->uses()) {
    const Value* bias = As<op::Add>(use.node) ? use.node->input(1 - use.slot) : nullptr;
    if (WeightsOf(bias) && bias->name().ends_with(".bias"))
      return std::string(absl::StripSuffix(bias->name(), ".bias"));
  }
  const std::string_view path = absl::StripPrefix(matmul.name, "/");
  return absl::StrReplaceAll(path.substr(0, path.rfind('/')), {{"/", "."}});
}

const Node* ProducerOfType(const Value* value, std::initializer_list<std::string_view> types) {
  return value && value->producer() && value->producer()->IsAnyOf(types) ? value->producer()
                                                                         : nullptr;
}

// Whether a node that `fits` helps to compute `value` from the mask and from shapes.
bool DependsOn(const Value* value, absl::FunctionRef<bool(const Node&)> fits) {
  std::vector open = {value};
  absl::flat_hash_set<const Node*> seen;
  while (!open.empty()) {
    const Node* node = open.back() ? open.back()->producer() : nullptr;
    open.pop_back();
    if (!node || node->IsAnyOf({"Shape"}) || !seen.insert(node).second) continue;
    if (fits(*node)) return true;
    open.insert(open.end(), node->inputs().begin(), node->inputs().end());
  }
  return false;
}

std::optional<Pooling> PoolingOf(const Value* pooled) {
  while (const Node* node =
             ProducerOfType(pooled, {"Cast", "Concat", "Identity", "If", "Reshape", "Squeeze"})) {
    if (node->op_type == "Concat" && node->inputs().size() > 1) return std::nullopt;
    pooled = node->input(0);
    // PyTorch exports squeeze() of an axis of unknown size as an If, whose branches capture the
    // input.
    if (node->op_type == "If")
      node->ForEachOperand([&](const Value& operand) { pooled = &operand; });
  }
  const auto is = [](const char* type) {
    return [type](const Node& node) { return node.op_type == type; };
  };
  const auto holds = [](const Value* value, int64_t number) {
    return value && value->constant() && value->constant()->SmallInts() == Ints{number};
  };
  if (const Node* mean = ProducerOfType(pooled, {"Div"});
      mean && ProducerOfType(SkipCasts(mean->input(0)), {"ReduceSum"})) {
    if (DependsOn(mean->input(1), is("Range"))) return Pooling::kWeightedMean;
    return DependsOn(mean->input(1), is("Sqrt")) ? Pooling::kMeanOverRoot : Pooling::kMean;
  }
  if (ProducerOfType(pooled, {"ReduceMax"})) return Pooling::kMax;
  if (const Node* row = ProducerOfType(pooled, {"Gather"});
      row && row->attributes.Int("axis") == 1 && holds(row->input(1), 0))
    return Pooling::kFirst;
  const Node* found = ProducerOfType(pooled, {"GatherElements"});
  if (!found || !DependsOn(found->input(1), is("ArgMax"))) return std::nullopt;
  const auto reverses = [&](const Node& node) {
    return node.op_type == "Slice" && holds(node.input(4), -1);
  };
  return DependsOn(found->input(1), reverses) ? Pooling::kLast : Pooling::kFirst;
}

// Puts the step that gives `value` before the others, and gives its input. Null if there is no
// step.
const Value* PrependStep(const Value* value, std::vector<EncoderHead::Step>& steps) {
  const auto is_norm = [](const Node& node) { return node.IsAnyOf({"ReduceL2", "Abs"}); };
  const Node* quotient = ProducerOfType(value, {"Div"});
  if (const Node* norm = quotient ? ProducerOfType(quotient->input(1), {"Expand"}) : nullptr;
      norm && DependsOn(norm->input(0), is_norm)) {
    steps.emplace(steps.begin(), NormalizeStep());
    return quotient->input(0);
  }
  const Node* tanh = ProducerOfType(value, {"Tanh"});
  const Node* product = ProducerOfType(tanh ? tanh->input(0) : value, {"Gemm", "MatMul"});
  const std::optional<Tensor> matrix = product ? WeightsOf(product->input(1)) : std::nullopt;
  if (!matrix || matrix->dims().size() != 2) return nullptr;
  Linear linear{StrCat("dense.", steps.size()),
                product->attributes.Int("transB") != 0 ? *matrix : Transposed(*matrix)};
  linear.bias = WeightsOf(product->input(2));
  steps.emplace(steps.begin(), DenseStep{tanh ? "Tanh" : "", std::move(linear)});
  return product->input(0);
}

}  // namespace

StoredTensors TensorsOfExport(const Graph& graph) {
  StoredTensors tensors;
  const auto put = [&](std::string_view name, const Tensor& data) {
    // sentence-transformers numbers its modules.
    for (const char* first : {"0.auto_model.", "0.model.", "0."}) absl::ConsumePrefix(&name, first);
    if (!name.empty() && !absl::ascii_isdigit(name[0]))
      tensors.Put(
          {std::string(name), absl::AsciiStrToUpper(Name(data.dtype())), data.dims(), data});
  };
  for (const Node* node : graph.nodes()) {
    for (int slot = 0; slot < std::ssize(node->inputs()) && !node->IsAnyOf({"Identity"}); ++slot) {
      const std::optional<Tensor> data = WeightsOf(node->input(slot));
      if (!data) continue;
      const std::string& name = node->input(slot)->name();
      if (As<op::MatMul>(node) && slot == 1 && data->dims().size() == 2) {
        put(ModuleOf(*node) + ".weight", Transposed(*data));
      } else if (name.ends_with(".weight") || name.ends_with(".bias")) {
        put(name, *data);
      }
    }
  }
  return tensors;
}

EncoderHead HeadOfExport(const Graph& graph) {
  const auto output = std::ranges::find(graph.outputs(), kSentenceEmbeddingName, &Value::name);
  if (output == graph.outputs().end()) return {};
  EncoderHead head;
  const Value* value = *output;
  while (const Value* input = PrependStep(value, head.steps)) value = input;
  const std::optional<Pooling> pooling = PoolingOf(value);
  if (!pooling) return {};
  head.poolings = {*pooling};
  return head;
}

}  // namespace npuc

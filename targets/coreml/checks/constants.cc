#include "targets/coreml/checks/constants.h"

#include <algorithm>

#include "ir/extract.h"
#include "ir/ops.h"
#include "passes/lower/expose_positions.h"
#include "passes/lower/scope.h"
#include "passes/utils/edits.h"
#include "passes/utils/matrices.h"
#include "support/text.h"
#include "targets/coreml/checks/weights.h"
#include "targets/coreml/mil/compressed.h"
#include "targets/coreml/mil/decode_step.h"
#include "targets/coreml/mil/ops.h"
#include "targets/coreml/passes/embedding.h"
#include "validate/decoder_graph.h"
#include "validate/weights/same_values.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"

namespace npuc::coreml {
namespace {

using op::Gqa;

// The producer of a node's operand, through any reshape, if it has this type.
const Node* ProducerIf(const Node* node, int slot, std::string_view type) {
  const Node* producer = node && node->input(slot) ? node->input(slot)->producer() : nullptr;
  if (producer && producer->Is(mil::kReshape)) producer = producer->input(0)->producer();
  return producer && producer->op_type == type ? producer : nullptr;
}

// The only reader of a node's result, if it has this type.
const Node* SoleUserIf(const Node* node, std::string_view type) {
  const Node* reader = node ? SoleReader(*node->output()) : nullptr;
  return reader && reader->op_type == type ? reader : nullptr;
}

std::optional<Tensor> DataOf(const Node* node, int slot) {
  return node && node->input(slot) ? node->input(slot)->constant() : std::nullopt;
}

Tensor Scalar(float value) { return Tensor::FromFloats(DType::kFloat32, {}, {&value, 1}); }

Status Same(std::string_view what, const std::optional<Tensor>& stored, const Tensor& source) {
  return Within(stored ? CheckSameValues(*stored, source) : CheckFailed("the program has none"),
                what);
}

// Walks the source's nodes. The programs have its attentions and its norms in the same order.
class ConstantComparison {
 public:
  ConstantComparison(const Packages& packages, std::span<const Graph* const> functions,
                     const Model& exact)
      : packages_(packages), exact_(exact) {
    for (const Graph* function : functions) {
      for (const Node* node : function->nodes()) {
        if (node->op_type == "softmax") softmaxes_.push_back(node);
        if (node->op_type == "rsqrt") roots_.push_back(node);
        if (node->op_type == "gather" && DataOf(node, 0)) tables_.push_back(*DataOf(node, 0));
        for (int slot = 0; slot < std::ssize(node->inputs()); ++slot) {
          const std::optional<Tensor> data = DataOf(node, slot);
          if (!data || data->dtype() != DType::kFloat16 || node->Is(mil::kLinear) ||
              mil::IsConstexpr(*node) || node->op_type == "gather") {
            continue;
          }
          ++unclaimed_[data->SmallBytes().value_or("")];
        }
      }
    }
  }

  // The Adds in `biases` have been compared with their matmuls.
  void Run(const std::set<const Node*>& biases, CheckResult& result) {
    const StatusOr<Embedding> embedding = FindEmbedding(*exact_.graph);
    if (!embedding.ok())
      return result.failures.push_back({std::string(embedding.status().message())});
    const auto record = [&](const Node* node, const Status& status) {
      if (!status.ok())
        result.failures.push_back({std::string(status.message()), node ? node->name : ""});
    };
    if (embedding->table && !packages_.int8_embeddings)
      record(embedding->rows->producer(),
             Same("the embedding table", packages_.embeddings, *embedding->table));
    const std::vector<Node*> nodes = exact_.graph->nodes();
    if (const auto attention = std::ranges::find(nodes, Gqa::kInfo.name, &Node::op);
        attention != nodes.end())
      stepper_.emplace(exact_, embedding->tokens, Gqa(**attention));
    std::set<const Value*> activations = {embedding->rows};
    for (const Node* node : exact_.graph->nodes()) {
      const auto is_activation = [&](const Value* value) {
        return value && activations.contains(value);
      };
      if (ReadsOnlyShape(*node) || std::ranges::none_of(node->inputs(), is_activation)) continue;
      activations.insert(node->outputs().begin(), node->outputs().end());
      if (!biases.contains(node)) record(node, Compare(*node));
    }
  }

 private:
  Status Compare(const Node& node) {
    if (const auto gqa = As<Gqa>(&node)) return CompareAttention(*gqa);
    if (const auto rotary = As<op::Rotary>(&node)) {
      if (rotary->interleaved() != 0) return CheckFailed("the source's rotation is interleaved");
      return CompareTables(*rotary->cos(), *rotary->sin(), rotary->positions());
    }
    if (As<op::RmsNorm>(&node) || node.IsAnyOf({"LayerNormalization"})) {
      const op::RmsNorm norm(node);
      ABSL_RETURN_IF_ERROR(CompareNorm(norm.epsilon(), *norm.gain()));
      return Claim(node.input(2));
    }
    if (const bool is_rms = As<op::SkipRmsNorm>(&node).has_value();
        is_rms || As<op::SkipLayerNorm>(&node)) {
      // If only the sum is read, the program has no norm.
      const op::SkipRmsNorm norm(node);
      const auto reads = [](const Use& use) { return !ReadsOnlyShape(*use.node); };
      if (std::ranges::any_of(norm.y()->uses(), reads)) {
        ABSL_RETURN_IF_ERROR(CompareNorm(norm.epsilon(), *norm.gain()));
        if (!is_rms) ABSL_RETURN_IF_ERROR(Claim(node.input(3)));
      }
      return Claim(node.input(is_rms ? 3 : 4));
    }
    if (MatMulWeightCount(node) > 0) return OkStatus();
    for (const Value* operand : node.inputs()) {
      ABSL_RETURN_IF_ERROR(Claim(operand));
      const std::optional<Tensor> table =
          stepper_ ? TableOfPositions(operand, *stepper_) : std::nullopt;
      if (table && !HasTable(Rows(*table, 0, std::min(table->dims()[0], packages_.cache_length))))
        return CheckFailed("no table of the program gives '", operand->name(), "'");
    }
    return OkStatus();
  }

  // Each use of a constant in the source needs a use of its own in the programs.
  Status Claim(const Value* operand) {
    const std::optional<Tensor> data = operand ? operand->constant() : std::nullopt;
    if (!data || !IsActivationType(data->dtype())) return OkStatus();
    if (unclaimed_[CastFinite(*data, DType::kFloat16).SmallBytes().value_or("")]-- > 0)
      return OkStatus();
    return CheckFailed("the program does not hold '", operand->name(), "'");
  }

  // The program divides by the larger of the input's peak and sqrt(epsilon); see
  // docs/4-reference/coreml.md.
  Status CompareNorm(float epsilon, const Value& gain) {
    if (next_root_ == roots_.size()) return CheckFailed("the program has no such norm");
    const Node* root = roots_[next_root_++];
    const Node* floor = ProducerIf(ProducerIf(ProducerIf(root, 0, "add"), 1, "mul"), 0, "real_div");
    ABSL_RETURN_IF_ERROR(Same("the root of its epsilon", DataOf(floor, 0),
                              Scalar(std::max(std::sqrt(epsilon), 0x1p-14F))));
    if (!gain.constant()) return OkStatus();
    return Same(StrCat("'", gain.name(), "'"),
                DataOf(SoleUserIf(SoleUserIf(root, "mul"), "mul"), 1), *gain.constant());
  }

  Status CompareAttention(const Gqa& gqa) {
    if (next_softmax_ == softmaxes_.size()) return CheckFailed("the program has no such attention");
    const Node* masked = ProducerIf(softmaxes_[next_softmax_++], 0, "add");
    const Attributes& given = gqa.node().attributes;
    ABSL_RETURN_IF_ERROR(Within(CheckAttention(gqa), "no program can stand for it"));

    const auto expiry = DataOf(ProducerIf(ProducerIf(masked, 1, "select"), 0, "less_equal"), 0);
    const int64_t length = packages_.cache_length;
    const int64_t window = expiry ? expiry->Slice(0, 1).SmallInts().value_or(Ints{0})[0] : length;
    const int64_t stated = given.Int("local_window_size", -1);
    if (const int64_t expected = stated > 0 ? std::min(stated, length) : length; window != expected)
      return CheckFailed("its local_window_size is ", window, ", but the source's is ", expected);

    const Node* cap =
        ProducerIf(ProducerIf(ProducerIf(masked, 0, "mul"), 0, "tanh"), 0, "real_div");
    ABSL_RETURN_IF_ERROR(
        Same("its softcap", cap ? DataOf(cap, 1) : Scalar(0), Scalar(given.Float("softcap"))));
    const Node* scaled = ProducerIf(ProducerIf(cap ? cap : masked, 0, "matmul"), 0, "mul");
    ABSL_RETURN_IF_ERROR(Same("its scale", DataOf(scaled, 1), Scalar(gqa.scale())));
    if (!gqa.rotates()) return OkStatus();
    if (given.Int("rotary_interleaved") != 0)
      return CheckFailed("the source has rotary_interleaved");
    return CompareTables(*gqa.input(Gqa::kCos), *gqa.input(Gqa::kSin),
                         gqa.input(Gqa::kPositionIds));
  }

  // Compares the rows that the source would use at each position of the cache.
  Status CompareTables(const Value& cos, const Value& sin, const Value* ids) {
    if (!rotations_.insert({&cos, &sin, ids}).second || !stepper_) return OkStatus();
    const int64_t length = packages_.cache_length;
    // The source of a bundle that does not pin LongRoPE switches its tables on the way.
    const int64_t early = PositionsBeforeSwitch(exact_, length);
    for (const size_t which : {0, 1}) {
      std::vector<Tensor> parts;
      for (const auto& [first, end] : {std::pair<int64_t, int64_t>{0, early}, {early, length}}) {
        if (first == end) continue;
        ABSL_ASSIGN_OR_RETURN(const RotaryChoice choice,
                              stepper_->ChoiceAt({&cos, &sin, ids}, first));
        ABSL_ASSIGN_OR_RETURN(const Tensor rows, choice.RowsFor(which, first, end - first));
        parts.push_back(CastFinite(rows, DType::kFloat16));
      }
      const int64_t width = parts[0].dims()[1];
      if (parts.back().dims()[1] != width || !HasTable(Tensor::Concat({length, width}, parts)))
        return CheckFailed("no rotary table of the program is the source's '",
                           (which == 0 ? cos : sin).name(), "'");
    }
    return OkStatus();
  }

  bool HasTable(const Tensor& expected) const {
    return std::ranges::any_of(
        tables_, [&](const Tensor& table) { return CheckSameValues(table, expected).ok(); });
  }

  const Packages& packages_;
  const Model& exact_;
  std::optional<Stepper> stepper_;
  std::vector<const Node*> softmaxes_;
  std::vector<const Node*> roots_;
  size_t next_softmax_ = 0;
  size_t next_root_ = 0;
  std::vector<Tensor> tables_;
  std::set<std::array<const Value*, 3>> rotations_;
  // How often the programs read each small constant, by its bytes.
  std::map<std::string, int> unclaimed_;
};

// The source's bias of a matmul is its own operand, or else the Add that follows it.
Status CompareBias(std::span<const Tile> tiles, const Node& matmul, std::set<const Node*>& adds) {
  std::vector<Tensor> parts;
  for (const Tile& tile : tiles) {
    const std::optional<Tensor> part = DataOf(tile.linear, 2);
    if (!part) return CheckFailed("its bias is not constant");
    if (tile.top == 0) parts.push_back(*part);
    if (tile.top > 0 && !part->IsFilledWith(0)) return CheckFailed("it adds a bias twice");
  }
  const int64_t n = MatrixOf(matmul)->floats.dims()[1];
  const Value* bias = matmul.input(op::MatMulNBits::kBias);
  if (const auto add = As<op::Add>(SoleReader(*matmul.output())); add && !bias) {
    const Value* other = add->node().input(add->x() == matmul.output() ? 1 : 0);
    if (other->constant() && other->constant()->dims() == Ints{n}) {
      bias = other;
      adds.insert(&add->node());
    }
  }
  const bool has_bias = bias && bias->constant();
  return Same(has_bias ? StrCat("'", bias->name(), "'") : "its bias", Tensor::Concat({n}, parts),
              has_bias ? *bias->constant() : Tensor::Filled(DType::kFloat32, {n}, 0));
}

Status CompareMatrix(const Linears& linears, const Node* matmul, const Manifest::Options& built,
                     int threads, std::set<const Node*>& adds) {
  const std::optional<ConstantMatrix> source = matmul ? MatrixOf(*matmul) : std::nullopt;
  const std::vector<Tile> tiles =
      source ? TilesOf(linears.nodes, source->floats.dims()) : std::vector<Tile>();
  if (tiles.empty()) return CheckFailed("the source has no such matrix");
  const CalibrationRecord::Matrix* record = built.CalibrationOf(matmul->name);
  Status status = Within(record ? CheckCalibratedWeights(tiles, source->floats, *record, threads)
                                : CheckWeights(tiles, source->floats, threads),
                         "'", source->name, "'");
  status.Update(CompareBias(tiles, *matmul, adds));
  return status;
}

// The stored constants of all linear operators, each with its operator.
std::vector<std::pair<const Node*, Tensor>> MatricesIn(const Graph& function) {
  std::vector<std::pair<const Node*, Tensor>> stored;
  for (const Node* node : function.nodes()) {
    if (!node->Is(mil::kLinear)) continue;
    std::vector<const Value*> operands = mil::Compressed::Of(*node->input(1)).constants();
    operands.push_back(node->input(2));
    for (const Value* operand : operands) {
      if (operand->initializer()) stored.emplace_back(node, *operand->initializer());
    }
  }
  return stored;
}

// The decode function's weights have been compared with the source's.
void CompareFunctions(const Graph& decode, const Graph& prefill, CheckResult& result) {
  const auto wanted = MatricesIn(decode);
  const auto given = MatricesIn(prefill);
  const auto are_same = [](const auto& a, const auto& b) {
    return HaveSameBytes(a.second, b.second);
  };
  const auto [first, other] = std::ranges::mismatch(wanted, given, are_same);
  if (first == wanted.end() && other == given.end()) return;
  result.failures.push_back({"the prefill function does not have the decode function's weights",
                             (first == wanted.end() ? other : first)->first->name});
}

}  // namespace

StatusOr<std::vector<Linears>> FindLinears(const Packages& packages, const Manifest& manifest) {
  std::vector<Linears> matrices;
  auto listed = manifest.nodes.begin();
  for (const Model& program : packages.programs) {
    for (const Node* node : program.graph->nodes()) {
      if (!node->Is(mil::kLinear)) continue;
      if (!ElementsOf(*node->input(1)) || listed == manifest.nodes.end() ||
          listed->name != node->name || listed->source_outputs.size() != 1)
        return CheckFailed(kManifestFile, " does not say where ", Describe(*node), " comes from");
      if (matrices.empty() || matrices.back().first->source_outputs != listed->source_outputs)
        matrices.push_back({&*listed});
      matrices.back().nodes.push_back(node);
      ++listed;
    }
  }
  return matrices;
}

CheckResult CheckConstants(const Packages& packages, std::span<const Linears> matrices,
                           const Model& exact, const Manifest::Options& built,
                           const CompareOptions& options) {
  CheckResult result{"constants", StrCat(Plural(matrices.size(), "matmul"),
                                         ", and the tables, norms and attention's settings")};
  const Model model = Clone(exact);
  if (const StatusOr<Value*> logits = FindLogits(*model.graph); logits.ok())
    KeepOnly(**logits, *model.graph);
  const ValueMap values = ValuesByName(*model.graph);
  std::set<const Node*> biases;
  for (const Linears& linears : matrices) {
    options.Report("comparing the weights", &linears - matrices.data(), matrices.size());
    const auto product = values.find(linears.first->source_outputs[0]);
    const Node* matmul = product == values.end() ? nullptr : product->second->producer();
    const Status status = CompareMatrix(linears, matmul, built, options.threads, biases);
    if (status.ok()) continue;
    const Manifest::FusedNode& entry = *linears.first;
    result.failures.push_back({std::string(status.message()), entry.name, entry.layer, entry.pass});
  }
  std::vector<const Graph*> functions;
  for (const Model& program : packages.programs) functions.push_back(program.graph.get());
  ConstantComparison(packages, functions, model).Run(biases, result);
  if (!packages.is_stateful() || !result.failures.empty()) return result;
  for (size_t chunk = 0; chunk < packages.prefills.size(); ++chunk) {
    CompareFunctions(*functions[chunk], *packages.prefills[chunk].graph, result);
    functions[chunk] = packages.prefills[chunk].graph.get();
  }
  ConstantComparison(packages, functions, model).Run(biases, result);
  return result;
}

}  // namespace npuc::coreml

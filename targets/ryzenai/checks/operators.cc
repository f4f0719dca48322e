#include "targets/ryzenai/checks/operators.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>

#include "ir/extract.h"
#include "support/half.h"
#include "targets/ryzenai/checks/attributes.h"
#include "targets/ryzenai/checks/rounding.h"
#include "targets/ryzenai/ops.h"
#include "validate/decoder_graph.h"

namespace npuc::ryzenai {
namespace {

// The error that summing fp32 in a different order may cause, relative to a token's whole result.
constexpr double kTolerance = 2e-5;

// The source tensors that each slot stands for.
using SlotSources = std::map<int, std::vector<std::string>>;

SlotSources BySlot(std::span<const std::string> names, std::span<const int> slots) {
  SlotSources sources;
  for (size_t i = 0; i < names.size(); ++i) sources[slots[i]].push_back(names[i]);
  return sources;
}

// Zeroes the source's biases, for a fused operator whose bias is in a separate Add after it. The
// logits check covers that Add.
void ZeroBiases(Graph& part) {
  for (Node* node : part.nodes()) {
    for (int slot = 0; slot < std::ssize(node->inputs()); ++slot) {
      const bool is_addend =
          As<op::Add>(node) || (As<op::MatMulNBits>(node) && slot == op::MatMulNBits::kBias);
      const auto bias =
          is_addend && node->input(slot) ? node->input(slot)->constant() : std::nullopt;
      if (!bias) continue;
      node->SetInput(slot, part.AddConstant(part.UniqueValueName("zeros"),
                                            Tensor::Filled(bias->dtype(), bias->dims(), 0)));
    }
  }
}

// A decoder graph, whose values the manifest names.
struct NamedGraph {
  explicit NamedGraph(const Model& whole) : model(whole), values(ValuesByName(*whole.graph)) {}

  const Model& model;
  ValueMap values;
};

class OperatorCheck {
 public:
  OperatorCheck(const Bundle& bundle, const Manifest::FusedNode& entry, int threads)
      : bundle_(bundle),
        node_(*bundle.nodes.at(entry.name)),
        inputs_(BySlot(entry.source_inputs, entry.source_input_slots)),
        outputs_(BySlot(entry.source_outputs, entry.source_output_slots)),
        is_hybrid_(node_.input(0)->type.dtype == DType::kFloat16),
        is_bias_outside_(entry.bias_outside),
        threads_(threads) {}

  // Checks what needs no run.
  Status Prepare(const NamedGraph& decoder, TableComparison& tables) {
    ABSL_RETURN_IF_ERROR(CheckSlots());
    return CheckAttributes(node_, *SourcePart(decoder).graph, tables);
  }

  // The tensors of the decoder graph that Run() reads.
  std::vector<std::string> Operands(const NamedGraph& decoder) const {
    std::vector<std::string> names;
    const Model part = SourcePart(decoder);
    for (const auto* values : {&part.graph->inputs(), &part.graph->outputs()}) {
      for (const Value* value : *values) names.push_back(value->name());
    }
    return names;
  }

  // Gives the largest error.
  StatusOr<double> Run(const NamedGraph& decoder, const Trace& operands) {
    ABSL_RETURN_IF_ERROR(CheckRange(operands));
    for (const bool on_npu : {true, false}) {
      Steps fused_steps;
      Steps source_steps;
      for (const Arrays& step : operands) {
        if (RunsOnNpu(step) != on_npu) continue;
        Feed(on_npu, fused_steps.feeds.emplace_back(), source_steps.feeds.emplace_back(step));
      }
      Model part = SourcePart(decoder);
      const bool reads_tiles = on_npu || SignatureOf(node_)->is_always_packed;
      RoundConstants(*part.graph, reads_tiles ? DType::kBfloat16 : DType::kFloat16);
      ABSL_ASSIGN_OR_RETURN(const Trace actual, RunSteps(FusedPart(), fused_steps,
                                                         {.setup = bundle_.SetupForCpu(threads_)}));
      ABSL_ASSIGN_OR_RETURN(const Trace expected,
                            RunSteps(part, source_steps, {.setup = {.threads = threads_}}));
      for (size_t step = 0; step < actual.size(); ++step)
        ABSL_RETURN_IF_ERROR(Compare(expected[step], actual[step], on_npu));
    }
    return worst_;
  }

 private:
  Status CheckSlots() {
    std::erase_if(inputs_, [&](const auto& entry) {
      return entry.first < 0 || !node_.input(entry.first) || node_.input(entry.first)->constant();
    });
    std::erase_if(outputs_,
                  [&](const auto& entry) { return entry.first < 0 || !node_.output(entry.first); });
    for (int slot = 0; slot < std::ssize(node_.inputs()); ++slot) {
      if (node_.input(slot) && !node_.input(slot)->constant() && !inputs_.contains(slot)) {
        return CheckFailed("the manifest names no source tensor for its input ", slot);
      }
    }
    if (!inputs_.contains(0) || outputs_.empty()) {
      return CheckFailed("the manifest names no source for it");
    }
    return OkStatus();
  }

  Model FusedPart() const {
    std::vector<Value*> fed;
    for (const auto& [slot, names] : inputs_) fed.push_back(node_.input(slot));
    return Extract(bundle_.model, fed, node_.outputs());
  }

  Model SourcePart(const NamedGraph& decoder) const {
    const auto values_of = [&](const SlotSources& sources) {
      std::vector<Value*> values;
      for (const auto& [slot, names] : sources) {
        for (const std::string& name : names) values.push_back(decoder.values.at(name));
      }
      return values;
    };
    Model part = Extract(decoder.model, values_of(inputs_), values_of(outputs_));
    if (is_bias_outside_) ZeroBiases(*part.graph);
    return part;
  }

  bool RunsOnNpu(const Arrays& step) const {
    const Tensor::Dims& dims = step.at(inputs_.at(0)[0]).dims;
    return !is_hybrid_ || dims.size() < 2 || dims[1] != 1;
  }

  Status CheckRange(const Trace& operands) const {
    if (!is_hybrid_) return OkStatus();
    for (const SlotSources* sources : {&inputs_, &outputs_}) {
      for (const auto& [slot, names] : *sources) {
        for (const std::string& name : names) ABSL_RETURN_IF_ERROR(CheckFitsFp16(operands, name));
      }
    }
    return OkStatus();
  }

  static Status CheckFitsFp16(const Trace& operands, const std::string& name) {
    float largest = 0;
    for (const Arrays& step : operands) {
      for (const float value : step.at(name).Floats()) largest = std::max(largest, std::abs(value));
    }
    if (largest <= kLargestFp16) return OkStatus();
    return CheckFailed("'", name, "' reaches ", largest,
                       ", which overflows the fp16 that a hybrid ",
                       "bundle decodes in; build with --strategy npu, which stays in bf16");
  }

  // The types that an operand passes through on its way in or out, and whether it travels as bits.
  Passage InputPassage(int slot, bool on_npu) const {
    // GQO reads a cache as it writes it, which shows from the second chunk of a prompt on.
    if (const int present = slot - op::Gqa::kPastKey;
        node_.Is(kGqo) && (present == 0 || present == 1))
      return PassageOf(*node_.input(slot), on_npu, ConvertsOutput(node_, present));
    const bool is_activation = slot < SignatureOf(node_)->activations;
    return PassageOf(*node_.input(slot), is_activation && on_npu, ConvertsInput(node_, slot));
  }

  Passage PassageOf(const Value& value, bool through_npu, bool is_converted) const {
    const bool is_disguised = is_hybrid_ && through_npu && !is_converted;
    return {.declared = value.type.dtype,
            .stored = is_disguised ? DType::kBfloat16 : value.type.dtype,
            .computed = through_npu ? DType::kBfloat16 : value.type.dtype};
  }

  // `source_feeds` come as the decoder graph has them, and are rounded as the operator gets them.
  void Feed(bool on_npu, Arrays& fused_feeds, Arrays& source_feeds) const {
    const Arrays step = source_feeds;
    for (const auto& [slot, names] : inputs_) {
      const Passage passage = InputPassage(slot, on_npu);
      std::vector<Array> parts;
      for (const std::string& name : names) {
        parts.push_back(passage.Send(step.at(name)));
        source_feeds[name] =
            passage.Receive(parts.back()).RoundedTo(passage.computed).RoundedTo(DType::kFloat32);
      }
      fused_feeds[node_.input(slot)->name()] = JoinColumns(parts);
    }
  }

  Status Compare(const Arrays& expected, const Arrays& actual, bool on_npu) {
    for (const auto& [slot, names] : outputs_) {
      std::vector<Array> parts;
      for (const std::string& name : names) parts.push_back(expected.at(name));
      const Value& output = *node_.output(slot);
      const Passage passage = PassageOf(output, on_npu, ConvertsOutput(node_, slot));
      const double error = ErrorBeyondRounding(
          JoinColumns(parts), passage.Receive(actual.at(output.name())), passage.computed);
      if (!(error <= kTolerance)) {
        return CheckFailed(absl::StrFormat(
            "on the %s, its output '%s' is off by %.2g beyond rounding (limit %.2g)",
            on_npu ? "NPU's packed weights" : "GPU's copy of the weights", names[0], error,
            kTolerance));
      }
      worst_ = std::max(worst_, error);
    }
    return OkStatus();
  }

  const Bundle& bundle_;

  const Node& node_;
  SlotSources inputs_;
  SlotSources outputs_;
  bool is_hybrid_;
  bool is_bias_outside_;
  int threads_;
  double worst_ = 0;
};

}  // namespace

StatusOr<Trace> CheckOperators(const Bundle& bundle, const Model& decoder, const Prompt& prompt,
                               RunOptions options, CheckResult& result) {
  const std::vector<Manifest::FusedNode>& entries = bundle.manifest.nodes;
  const NamedGraph whole(decoder);
  const Model fitted_model = Clone(decoder);
  FitRotaryTables(*fitted_model.graph, std::ssize(prompt.tokens));
  const NamedGraph fitted(fitted_model);

  TableComparison tables(bundle.manifest.options.rotary_rows);
  std::vector<StatusOr<double>> errors(entries.size(), CheckFailed("the source's run missed it"));
  std::vector<Observer> observers;
  for (size_t i = 0; i < entries.size(); ++i) {
    OperatorCheck check(bundle, entries[i], options.setup.threads);
    if (const Status status = check.Prepare(whole, tables); !status.ok()) {
      errors[i] = status;
      continue;
    }
    observers.push_back({check.Operands(fitted), [&, i, check](const Trace& operands) mutable {
                           errors[i] = check.Run(fitted, operands);
                           return absl::IsUnavailable(errors[i].status()) ? errors[i].status()
                                                                          : OkStatus();
                         }});
  }

  options.observers = observers;
  ABSL_ASSIGN_OR_RETURN(Trace results,
                        Within(Run(fitted_model, prompt, options), "cannot run the source"));

  result = {"operators"};
  double worst = 0;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (errors[i].ok()) {
      worst = std::max(worst, *errors[i]);
    } else {
      result.failures.push_back(
          bundle.FailureAt(entries[i].name, std::string(errors[i].status().message())));
    }
  }
  const size_t count = entries.size();
  result.summary = absl::StrFormat(
      "%d of %d match the source alone, off by at most %.2g beyond rounding (limit %.2g)",
      count - result.failures.size(), count, worst, kTolerance);
  return results;
}

}  // namespace npuc::ryzenai

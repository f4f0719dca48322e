#include "targets/ryzenai/checks/operators.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>

#include "ir/extract.h"
#include "support/half.h"
#include "support/text.h"
#include "targets/ryzenai/checks/attributes.h"
#include "targets/ryzenai/checks/rounding.h"
#include "targets/ryzenai/ops.h"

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

// Zeroes the source's biases, for a fused operator whose bias is in a separate Add behind it. The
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

class OperatorCheck {
 public:
  OperatorCheck(const Bundle& bundle, const Reference& reference, const Manifest::FusedNode& entry,
                int threads)
      : bundle_(bundle),
        reference_(reference),
        node_(*bundle.nodes.at(entry.name)),
        inputs_(BySlot(entry.source_inputs, entry.source_input_slots)),
        outputs_(BySlot(entry.source_outputs, entry.source_output_slots)),
        is_hybrid_(node_.input(0)->type.dtype == DType::kFloat16),
        is_bias_outside_(entry.bias_outside),
        threads_(threads) {}

  // Gives the largest error.
  StatusOr<double> Run() {
    ABSL_RETURN_IF_ERROR(CheckSlots());
    ABSL_RETURN_IF_ERROR(
        CheckAttributes(node_, *SourcePart().graph, bundle_.manifest.options.rotary_rows));
    ABSL_RETURN_IF_ERROR(CheckRange());
    std::vector<Value*> fed;
    for (const auto& [slot, names] : inputs_) fed.push_back(node_.input(slot));
    const SessionSetup setup = bundle_.SetupForCpu(threads_);
    ABSL_ASSIGN_OR_RETURN(const Session fused,
                          Session::Open(Extract(bundle_.model, fed, node_.outputs()), setup));

    for (const bool on_npu : {true, false}) {
      std::optional<Session> source;
      for (const Arrays& step : reference_.inner) {
        if (RunsOnNpu(step) != on_npu) continue;
        if (!source) {
          Model part = SourcePart();
          const bool reads_tiles = on_npu || SignatureOf(node_)->is_always_packed;
          RoundConstants(*part.graph, reads_tiles ? DType::kBfloat16 : DType::kFloat16);
          ABSL_ASSIGN_OR_RETURN(source, Session::Open(part, {.threads = threads_}));
        }
        ABSL_RETURN_IF_ERROR(RunStep(fused, *source, step, on_npu));
      }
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

  Model SourcePart() const {
    const auto values_of = [&](const SlotSources& sources) {
      std::vector<Value*> values;
      for (const auto& [slot, names] : sources) {
        for (const std::string& name : names) values.push_back(reference_.values.at(name));
      }
      return values;
    };
    Model part = Extract(reference_.decoder, values_of(inputs_), values_of(outputs_));
    if (is_bias_outside_) ZeroBiases(*part.graph);
    return part;
  }

  bool RunsOnNpu(const Arrays& step) const {
    const Tensor::Dims& dims = step.at(inputs_.at(0)[0]).dims;
    return !is_hybrid_ || dims.size() < 2 || dims[1] != 1;
  }

  Status CheckRange() const {
    if (!is_hybrid_) return OkStatus();
    for (const SlotSources* sources : {&inputs_, &outputs_}) {
      for (const auto& [slot, names] : *sources) {
        for (const std::string& name : names) ABSL_RETURN_IF_ERROR(CheckFitsFp16(name));
      }
    }
    return OkStatus();
  }

  Status CheckFitsFp16(const std::string& name) const {
    float largest = 0;
    for (const Arrays& step : reference_.inner) {
      for (const float value : step.at(name).Floats()) largest = std::max(largest, std::abs(value));
    }
    if (largest <= kLargestFp16) return OkStatus();
    return CheckFailed("'", name, "' reaches ", largest,
                       ", which overflows the fp16 that a hybrid ",
                       "bundle decodes in; build with --strategy npu, which stays in bf16");
  }

  // The types that an operand passes through on its way in or out, and whether it travels as bits.
  Passage InputPassage(int slot, bool on_npu) const {
    const bool is_activation = slot < SignatureOf(node_)->activations;
    return PassageOf(*node_.input(slot), is_activation && on_npu, ConvertsInput(node_, slot));
  }

  Passage PassageOf(const Value& value, bool through_npu, bool is_converted) const {
    const bool is_disguised = is_hybrid_ && through_npu && !is_converted;
    return {.declared = value.type.dtype,
            .stored = is_disguised ? DType::kBfloat16 : value.type.dtype,
            .computed = through_npu ? DType::kBfloat16 : value.type.dtype};
  }

  Status RunStep(const Session& fused, const Session& source, const Arrays& step, bool on_npu) {
    Arrays fused_feeds;
    Arrays source_feeds;
    for (const Value* input : reference_.decoder.graph->inputs()) {
      const bool is_small = input->type.rank() != 4 && step.contains(input->name());
      if (is_small) source_feeds[input->name()] = step.at(input->name());
    }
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
    ABSL_ASSIGN_OR_RETURN(const Arrays actual, fused.Run(fused_feeds));
    ABSL_ASSIGN_OR_RETURN(const Arrays expected, source.Run(source_feeds));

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
  const Reference& reference_;
  const Node& node_;
  SlotSources inputs_;
  SlotSources outputs_;
  bool is_hybrid_;
  bool is_bias_outside_;
  int threads_;
  double worst_ = 0;
};

}  // namespace

StatusOr<CheckResult> CheckOperators(const Bundle& bundle, const Reference& reference, int threads,
                                     const std::function<void()>& step) {
  CheckResult result{"operators"};
  double worst = 0;
  for (const Manifest::FusedNode& entry : bundle.manifest.nodes) {
    const StatusOr<double> error = OperatorCheck(bundle, reference, entry, threads).Run();
    if (absl::IsUnavailable(error.status())) return error.status();
    if (error.ok()) {
      worst = std::max(worst, *error);
    } else {
      result.failures.push_back(
          bundle.FailureAt(entry.name, std::string(error.status().message())));
    }
    step();
  }
  const size_t count = bundle.manifest.nodes.size();
  result.summary = absl::StrFormat(
      "%d of %d match the source alone, off by at most %.2g beyond rounding (limit %.2g)",
      count - result.failures.size(), count, worst, kTolerance);
  return result;
}

}  // namespace npuc::ryzenai

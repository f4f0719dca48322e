#include "validate/eval/part_losses.h"

#include <absl/container/linked_hash_set.h>

#include <mutex>

#include "exec/logits.h"
#include "ir/extract.h"
#include "ir/interface.h"
#include "support/parallel.h"
#include "validate/eval/text_loss.h"
#include "validate/runs/graft.h"

namespace npuc {
namespace {

// The part of a graph that some matrices affect, by the names of its values.
struct Downstream {
  static Downstream Of(const Graph& graph, std::span<const ChangedMatrix> matrices) {
    const absl::flat_hash_set<const Value*> varying = VaryingValues(graph);
    std::set<std::string> affected;
    absl::linked_hash_set<std::string> read;
    for (const ChangedMatrix& matrix : matrices) {
      affected.insert(matrix.y);
      read.insert(matrix.x);
    }
    for (const Node* node : graph.nodes()) {
      bool is_affected = node->output() && affected.contains(node->output()->name());
      node->ForEachOperand(
          [&](const Value& operand) { is_affected |= affected.contains(operand.name()); });
      if (!is_affected) continue;
      node->ForEachOperand([&](const Value& operand) {
        if (varying.contains(&operand)) read.insert(operand.name());
      });
      for (const Value* result : node->outputs()) {
        if (result) affected.insert(result->name());
      }
    }
    Downstream part;
    for (const State& state : StatesOf(graph)) {
      if (affected.contains(state.present->name())) affected.insert(state.past->name());
    }
    std::ranges::copy_if(read, std::back_inserter(part.inputs),
                         [&](const std::string& name) { return !affected.contains(name); });
    for (const Value* output : graph.outputs()) {
      if (affected.contains(output->name())) part.outputs.push_back(output->name());
    }
    return part;
  }

  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

// Feeds a Downstream the values that the unchanged graph gave in the same step.
class ResumingConvention final : public CallingConvention {
 public:
  explicit ResumingConvention(const Trace& upstream) : upstream_(upstream) {}

  StatusOr<Arrays> FeedsFor(const Graph& /*graph*/, const Call& call) const override {
    return upstream_.empty() ? Arrays()
                             : upstream_[std::min<size_t>(call.past, upstream_.size() - 1)];
  }

 private:
  const Trace& upstream_;
};

struct LayerTrial {
  int layer;
  std::vector<ChangedMatrix> matrices;
  Downstream downstream;
  Trace upstream = {};
};

// The layers before the changed one need not run again.
StatusOr<Array> RunFrom(const LayerTrial& trial, const Model& body, const Model& changed,
                        std::span<const int64_t> tokens) {
  const Model mixed = Graft(body, changed, trial.matrices);
  const ValueMap values = ValuesByName(*mixed.graph);
  const auto named = [&](const std::vector<std::string>& names) {
    std::vector<Value*> found;
    for (const std::string& name : names) {
      if (const auto value = values.find(name); value != values.end())
        found.push_back(value->second);
    }
    return found;
  };
  const std::vector<Value*> inputs = named(trial.downstream.inputs);
  for (Value* input : inputs) input->port = {};
  return LogitsOf(Extract(mixed, inputs, named(trial.downstream.outputs)), tokens,
                  {.setup = {.threads = 1, .is_serial = true}}, ResumingConvention(trial.upstream));
}

}  // namespace

StatusOr<std::vector<PartLoss>> LossesOfParts(const Model& exact, const Model& changed,
                                              const WeightChange& change, const Manifest& manifest,
                                              std::span<const int64_t> tokens,
                                              const CompareOptions& options) {
  // The most bytes of hidden states that wait for the head.
  constexpr size_t kMostWaiting = 64 * kMiB;
  const RunOptions run{.setup = {.threads = options.threads}};
  const CutDecoder decoder = CutDecoder::Of(exact);
  const auto [layers, head] = MatricesByLayer::Of(exact, change.matrices);
  std::vector<LayerTrial> trials;
  for (const auto& [layer, matrices] : layers)
    trials.push_back({layer, matrices, Downstream::Of(*decoder.body.graph, matrices)});
  std::vector<Observer> observers;
  for (LayerTrial& trial : trials) {
    observers.push_back({trial.downstream.inputs, [&trial](const Trace& seen) {
                           trial.upstream = seen;
                           return OkStatus();
                         }});
  }
  ABSL_ASSIGN_OR_RETURN(
      Array rows, LogitsOf(decoder.body, tokens, {.setup = run.setup, .observers = observers}));
  const HiddenStates expected{&decoder, std::move(rows), run};

  std::vector<PartLoss> parts;
  std::vector<HiddenStates> waiting;
  const auto measure_waiting = [&]() -> Status {
    std::vector<TextLoss> losses(waiting.size());
    ABSL_RETURN_IF_ERROR(TextLoss::Add(tokens, expected, std::exchange(waiting, {}), losses));
    for (size_t i = 0; i < losses.size(); ++i)
      parts[parts.size() - losses.size() + i].kl_divergence = losses[i].kl_divergence();
    return OkStatus();
  };
  std::deque<CutDecoder> ends;
  const auto add_end = [&](const char* name, const Model& mixed) -> Status {
    const CutDecoder& end = ends.emplace_back(CutDecoder::Of(mixed));
    ABSL_ASSIGN_OR_RETURN(Array own, LogitsOf(end.body, tokens, run));
    waiting.push_back({&end, std::move(own), run});
    parts.push_back({name});
    return OkStatus();
  };
  if (manifest.options.changes.rounds_embedding)
    ABSL_RETURN_IF_ERROR(add_end("embedding", Graft(changed, exact, change.matrices)));
  if (!head.empty()) ABSL_RETURN_IF_ERROR(add_end("head", Graft(exact, changed, head)));

  std::mutex mutex;
  size_t done = 0;
  const size_t at_once = std::max<size_t>(kMostWaiting / expected.rows.bytes.size(), 1);
  for (std::span<const LayerTrial> rest = trials; !rest.empty() || !waiting.empty();) {
    const std::span some = rest.first(std::min(at_once, rest.size()));
    rest = rest.subspan(some.size());
    const size_t first = waiting.size();
    waiting.resize(first + some.size(), {&decoder, {}, run});
    for (const LayerTrial& trial : some)
      parts.push_back({StrCat("layer ", trial.layer), trial.layer});
    ABSL_RETURN_IF_ERROR(ParallelFor(some.size(), options.threads, [&](size_t i) -> Status {
      ABSL_ASSIGN_OR_RETURN(waiting[first + i].rows,
                            RunFrom(some[i], decoder.body, changed, tokens));
      const std::scoped_lock lock(mutex);
      options.Report("measuring each layer", done++, trials.size());
      return OkStatus();
    }));
    ABSL_RETURN_IF_ERROR(measure_waiting());
  }
  std::ranges::stable_sort(parts, std::greater(), &PartLoss::kl_divergence);
  return parts;
}

}  // namespace npuc

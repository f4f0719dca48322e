// What a pass is, and what it works with. A pass registers itself in its own file:
//
//   const Registered kPass({"my_pass", "What it does, in a line", {Rewrite<MyPattern>()}});
#pragma once

#include <functional>

#include "partitioner/layers.h"
#include "partitioner/support.h"
#include "partitioner/weight_plan.h"
#include "passes/pass_result.h"
#include "passes/preparation.h"
#include "passes/settings.h"

namespace npuc {

// What the passes of one build share.
struct Compilation {
  Model& model;
  // Found anew whenever a prepare pass has changed the graph.
  Layers layers;
  NpuSupport support;
  WeightPlan& weights;
  Preparation preparation = {};
  std::vector<QuantizedWeights> quantized = {};
  // Every step that loses precision or narrows what the model accepts.
  std::vector<std::string> warnings = {};
  // The kernels that a fusion asked for in vain. A later one may yet have taken the node.
  std::vector<KernelNeed> unmet = {};
};

// A running pass's view of the build.
class PassContext {
 public:
  PassContext(Compilation& compilation, Settings settings, std::string pass_name)
      : compilation_(compilation), settings_(settings), result_{.name = std::move(pass_name)} {}

  Model& model() const { return compilation_.model; }
  Graph& graph() const { return *model().graph; }
  const Layers& layers() const { return compilation_.layers; }
  const NpuSupport& support() const { return compilation_.support; }
  WeightPlan& weights() const { return compilation_.weights; }
  const Settings& settings() const { return settings_; }
  Preparation& preparation() const { return compilation_.preparation; }
  const std::string& pass_name() const { return result_.name; }

  // Counts one rewrite.
  void Count() { ++result_.replaced; }
  int count() const { return result_.replaced; }
  // Records a near miss. A node's first reason stands, unless a later subpass replaces the node.
  void Miss(const Node& node, std::string reason) {
    misses_.emplace_back(&node, std::move(reason));
  }
  void Note(std::string text) { result_.notes.push_back(std::move(text)); }
  void RecordUnmet(KernelNeed need) { compilation_.unmet.push_back(need); }
  void RecordQuantized(QuantizedWeights weights) {
    compilation_.quantized.push_back(std::move(weights));
  }
  // The same text is reported once.
  void Warn(std::string text);

  PassResult Finish() &&;

 private:
  Compilation& compilation_;
  Settings settings_;
  PassResult result_;
  std::vector<std::pair<const Node*, std::string>> misses_;
};

struct Subpass {
  // Empty for the only subpass of a pass.
  std::string name;
  std::function<Status(PassContext&)> run;
  // False for work on the whole graph, which has no matches to count.
  bool counts = true;
};

enum class Stage : uint8_t {
  // Brings the source to the decoder graph, which stock ONNX Runtime runs. Validation repeats these
  // passes, so they must depend on nothing but the graph and the Preparation.
  kPrepare,
  // A program's own, on the decoder graph. Validation does not repeat these, and so checks them.
  kOwn,
  kTarget,
};

struct Pass {
  std::string name;
  std::string summary;
  std::vector<Subpass> subpasses;
  Stage stage = Stage::kTarget;
  // Whether it changes what the model computes by more than rounding.
  bool is_lossy = false;
};

// A subpass that offers each node of one operator to `edit`, and counts those that it changes.
Subpass ForEach(std::string name, OpName op, std::function<bool(Node&, PassContext&)> edit);
// The same for every node, and for every fused operator.
Subpass ForEachNode(std::string name, std::function<bool(Node&, PassContext&)> edit);
Subpass ForEachFused(std::function<bool(Node&, PassContext&)> edit);
Subpass WholeGraph(std::function<Status(PassContext&)> run);

struct Registered {
  explicit Registered(Pass pass);
};

// By name.
const std::map<std::string, Pass, std::less<>>& RegisteredPasses();

}  // namespace npuc

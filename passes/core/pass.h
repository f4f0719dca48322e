// A pass, and the state that it works with. A pass registers itself in its own file:
//
//   const Registered kPass({"my_pass", "What it does, in a line", {Rewrite<MyPattern>()}});
#pragma once

#include <functional>
#include <set>

#include "ir/module.h"
#include "partitioner/device.h"
#include "partitioner/layers.h"
#include "passes/core/attributes.h"
#include "passes/core/changes.h"
#include "passes/core/contract.h"
#include "passes/core/pass_result.h"
#include "passes/quantize/activation_profile.h"
#include "passes/quantize/options.h"

namespace npuc {

// The state that the passes of a build share.
struct Compilation {
  Model& model() const { return module.main(); }
  // Also holds the layers, which are found anew whenever a prepare pass has changed the graph.
  DeviceSupport& device() const { return *contract.device; }

  Module& module;
  Contract contract = {};
  // The longest sequence of the source, which a plain export does not state. Rotary tables get so
  // many rows, and masks are tried up to it.
  int64_t positions = kLongestByDefault;
  QuantizationOptions quantization = {};
  // Unset if the model must not run.
  Profiler profiler = {};
  // Set for the thorough calibration.
  Calibrator calibrator = {};
  // Set for a contract with integer matmuls, except in a dry run.
  RangeMeter measure_ranges = {};
  // False in a dry run, in which equal matrices are then not found.
  bool reads_matrices = true;

  SourceChanges changes = {};
  std::vector<QuantizedWeights> quantized = {};
  std::optional<StatusOr<ActivationProfile>> profile = {};
  std::optional<CalibrationRecord> calibration = {};
  // Every step that loses precision or narrows what the model accepts.
  std::vector<std::string> warnings = {};
  // The warnings that ask for no action.
  std::set<std::string> remarks = {};
};

// A running pass's view of the build.
class PassContext {
 public:
  PassContext(Compilation& compilation, const AttributeText& attributes, std::string pass_name)
      : compilation_(compilation), attributes_(attributes), result_{.name = std::move(pass_name)} {}

  Module& module() const { return compilation_.module; }
  Model& model() const { return compilation_.model(); }
  Graph& graph() const { return *model().graph; }
  DeviceSupport& device() const { return compilation_.device(); }
  const Layers& layers() const { return device().layers(); }
  bool Is(const Switch& attribute) const { return attribute.In(attributes_); }
  const Contract& contract() const { return compilation_.contract; }
  int64_t positions() const { return compilation_.positions; }
  QuantizationOptions& quantization() const { return compilation_.quantization; }
  const Calibrator& calibrator() const { return compilation_.calibrator; }
  // Runs the model when it is first called. Null if the model must not run, or, with a warning, if
  // it cannot.
  const ActivationProfile* Profile();
  const RangeMeter& measure_ranges() const { return compilation_.measure_ranges; }
  bool reads_matrices() const { return compilation_.reads_matrices; }
  SourceChanges& changes() const { return compilation_.changes; }
  const std::string& pass_name() const { return result_.name; }

  // Counts one rewrite.
  void Count() { ++result_.replaced; }
  int count() const { return result_.replaced; }
  // Records a near miss. A node's first reason stands, unless a later subpass replaces the node.
  void Miss(const Node& node, std::string reason) {
    misses_.emplace_back(&node, std::move(reason));
  }
  void Note(std::string text) { result_.notes.push_back(std::move(text)); }
  const std::vector<QuantizedWeights>& quantized() const { return compilation_.quantized; }
  void RecordQuantized(QuantizedWeights weights) {
    compilation_.quantized.push_back(std::move(weights));
  }
  void RecordCalibration(CalibrationRecord record) { compilation_.calibration = std::move(record); }
  // The same text is reported once.
  void Warn(std::string text);
  // A warning of something that comes with the target or the flags, and that asks for no action.
  void Remark(const std::string& text) { Warn(*compilation_.remarks.insert(text).first); }

  PassResult Finish() &&;

 private:
  Compilation& compilation_;
  const AttributeText& attributes_;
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
  // Brings the source to the decoder graph. Validation takes that graph, without the lossy passes,
  // as its reference, so such a pass depends only on the graph and on what SourceChanges records.
  kPrepare,
  // A pass that a program adds through the C++ API, on the decoder graph. Validation
  // checks its effect.
  kOwn,
  kTarget,
  // A step on the one way to a target that has no strategy files. No strategy can name it.
  kFixed,
};

struct Pass {
  std::string name;
  std::string summary;
  std::vector<Subpass> subpasses;
  Stage stage = Stage::kTarget;
  // Whether the pass changes the model's results by more than rounding.
  bool is_lossy = false;
};

// A subpass that calls `edit` on each node with the operator `op`, and counts the calls that return
// true.
Subpass ForEach(std::string name, OpName op, std::function<bool(Node&, PassContext&)> edit);
// The same for every node.
Subpass ForEachNode(std::string name, std::function<bool(Node&, PassContext&)> edit);
Subpass WholeGraph(std::function<Status(PassContext&)> run);

struct Registered {
  explicit Registered(Pass pass);
  // Registers a pass that depends on the targets' dialects. `make` runs after all dialects are
  // registered.
  explicit Registered(Pass (*make)());
};

// By name.
const std::map<std::string, Pass, std::less<>>& RegisteredPasses();

}  // namespace npuc

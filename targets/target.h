// The seam between npuc and a device. The commands see a target only through these classes.
#pragma once

#include "exec/logits.h"
#include "frontends/inventory.h"
#include "frontends/source.h"
#include "passes/core/pass_manager.h"
#include "targets/build.h"
#include "targets/host.h"
#include "validate/comparison.h"

namespace npuc {

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

// The constants that the graph's nodes read, each once. `stored` gives the data of an operand.
NamedTensors ConstantsReadIn(
    const Graph& graph, absl::FunctionRef<std::optional<Tensor>(const Node&, int slot)> stored);

// The same for a graph that holds all its constants.
NamedTensors ConstantsOf(const Graph& graph);

// A bundle, read back from its files. Its parts are parsed, but may contradict each other.
class Artifact {
 public:
  virtual ~Artifact() = default;

  // Adds the checks that need neither the source nor a run, and says whether the bundle is well
  // formed enough to be run. A failed check is a result; an error is the user's or the system's.
  virtual StatusOr<bool> CheckStructure(const OptionValues& options,
                                        Validation& validation) const = 0;

  // The vendor's runtime for `device`, which is not the CPU. For the NPU, the caller has found the
  // chip usable. The error says why the bundle cannot run there. Requires that CheckStructure()
  // returned true. The result may refer to the artifact.
  virtual StatusOr<VendorRuntime> FindRuntime(RunsOn /*device*/, const Hardware& /*hardware*/,
                                              const OptionValues& /*values*/) const {
    return BadInput("the bundle's target has no simulator");
  }

  // The tensors that the bundle holds, for `npuc inspect`.
  virtual Inventory Describe(const Report& report) const = 0;

  // Every constant with its name, wherever the bundle keeps it, for `npuc diff`.
  virtual NamedTensors Constants() const = 0;
};

class DecoderArtifact : public Artifact {
 public:
  // The target's steps in the comparison with the source. Requires that CheckStructure() returned
  // true. The result refers to the artifact.
  virtual std::unique_ptr<Comparison> StartComparison() const = 0;

  // If the options name a vendor's simulator, runs the bundle there and adds a check of that run.
  // Requires that CheckStructure() returned true.
  virtual Status Simulate(const OptionValues& /*values*/, const CompareOptions& /*options*/,
                          Validation& /*validation*/) const {
    return OkStatus();
  }

  // The bundle as the CPU runs it, for `npuc eval` and `npuc run`. Requires that CheckStructure()
  // returned true.
  virtual StatusOr<Executable> ToExecutable(LogitRows rows, int threads) const = 0;

  // The target's own keys of the file that `npuc validate --record` writes.
  virtual StatusOr<Json> RecordingKeys() const { return Json::object(); }
};

// A target's part of the report for people.
struct TargetSummary {
  // A heading, its rows and a line that sums them up; or nothing.
  std::vector<std::string> table;
  // The lines that end the report.
  std::vector<std::string> headline;
};

// A source whose module the driver has lowered to the target's contract.
struct Lowered {
  const Graph& graph() const { return *source.model().graph; }
  const Layers& layers() const { return contract.device->layers(); }

  Source& source;
  const BuildOptions& options;
  const Contract& contract;
};

// How a target builds one kind of model, and reads such a bundle back.
class Backend {
 public:
  virtual ~Backend() = default;

  // What the target takes of this source, with these options. May add to the source's warnings.
  virtual StatusOr<Contract> Wants(Source& source, const BuildOptions& options) const = 0;
  // The flag to try again with, if a model cannot be lowered to the first contract. Null for none.
  virtual const Option* FallbackFor(const OptionValues& /*values*/) const { return nullptr; }

  // Plans the files of the lowered module, and completes the report and the manifest. Reads no
  // weights, and writes nothing.
  virtual Status Emit(const Lowered& lowered, Build& build) const = 0;

  // A last look at a bundle that is written but not yet published, for a target whose passes the
  // user can arrange wrongly. Must be quick.
  virtual Status CheckWritten(const fs::path& /*folder*/, const Manifest& /*manifest*/) const {
    return OkStatus();
  }

  virtual TargetSummary Summarize(const Report& report) const = 0;

  // The files that such a manifest must list.
  virtual std::vector<std::string> RequiredFiles(const Manifest& manifest) const = 0;

  virtual StatusOr<std::unique_ptr<Artifact>> Open(const fs::path& folder,
                                                   const Manifest& manifest) const = 0;
};

// A target is its own backend for decoders.
class Target : public Backend {
 public:
  virtual const Backend& ForEncoders() const = 0;
  const Backend& BackendFor(const std::optional<EncoderSetup>& encoder) const {
    return encoder ? ForEncoders() : *this;
  }

  virtual const TargetInfo& info() const = 0;

  // The target's NPU among the hardware. Must not touch the disk, since every build asks.
  virtual std::optional<HostNpu> FindNpu(const Hardware& /*hardware*/) const {
    return std::nullopt;
  }
  // The vendor's software that builds and runs need, whether it is installed or not.
  virtual std::vector<Software> FindSoftware() const { return {}; }

  // Refuses options that are wrong whatever the model, such as a missing file. Each value has
  // passed its own declaration's check.
  virtual Status CheckOptions(const BuildOptions& /*options*/) const { return OkStatus(); }

  // The files that a vendor's tool may add to a bundle. They hold for that bundle's model alone, so
  // a new build in the same folder removes them.
  virtual std::vector<std::string> AddOnFiles() const { return {}; }
};

}  // namespace npuc

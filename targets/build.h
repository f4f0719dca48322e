// The options that every target takes, and the build that it returns.
#pragma once

#include "calibrate/options.h"
#include "ir/file_layout.h"
#include "manifests/manifest.h"
#include "manifests/report.h"
#include "passes/core/strategy.h"
#include "targets/info.h"
#include "targets/narrow_storage.h"

namespace npuc {

// The options that decide a bundle's content.
struct BuildOptions {
  // Empty for the default target.
  std::string target;
  // Says what this machine's NPU had to do with the choice of the target, if anything.
  std::string why_target = {};
  StrategyChoice strategy;
  QuantizationOptions quantization = {};
  // As in SourceOptions.
  std::string pooling = {};
  // Set for the thorough calibration, which takes the quick one's place.
  std::optional<CalibrationOptions> calibration = {};
  // False for no calibration at all.
  bool may_run_model = true;
  // 0 means one thread for each core.
  int threads = 0;
  // The most bytes that the bundle may take, and the progress of measuring what fits best.
  std::optional<uint64_t> max_size = {};
  std::function<void(uint64_t done, uint64_t total)> measuring_progress = {};
  std::string model_name = "model";
  std::string data_extension = "onnx.data";
  // Larger constants go to the data file.
  uint64_t data_threshold = kKiB;
  std::optional<int64_t> max_seq_len;
  // Set for a plan that will not be written, and that must read no weights even to compare them.
  bool is_dry_run = false;
  // The options that the targets declare.
  OptionValues values = {};
};

inline constexpr std::string_view kBundleFolder = "{bundle}";

// A bundle that is planned to the last byte, though no weight has been read.
struct Build {
  // A file that a library writes, so that its bytes are not known beforehand.
  struct Archive {
    std::string path;
    std::function<Status(const fs::path&)> write;
  };

  struct Derived {
    // Paths in the bundle's folder.
    std::vector<std::string> files;
    std::vector<std::string> advice = {};
  };

  // Makes further files from the written ones, in the folder of the bundle that is not yet
  // published.
  using Derivation = std::function<StatusOr<Derived>(const fs::path& folder)>;

  // Counts one of the bundle's graphs in the report. A target calls this for each graph that its
  // runtime loads.
  void CountGraph(const Graph& graph) {
    for (const Node* node : graph.nodes()) ++report.after[node->op_type];
  }

  // Reports where the nodes of the lowered decoder run, and how much of its work the NPU has.
  void Account(const Graph& graph, const Layers& layers, Placement device_of = DeviceOf,
               WorkCounter work_of = WorkOf) {
    report.final_graph = SketchOf(graph, device_of);
    report.offload = MeasureOffload(graph, layers, device_of, work_of);
  }
  // Lists a partition in the manifest, and counts it in the report.
  void List(Manifest::Partition partition) {
    ++(partition.device == Name(Device::kNpu) ? report.npu_partitions : report.cpu_partitions);
    manifest.partitions.push_back(std::move(partition));
  }
  // Lists the node in the manifest, so that validation can tell the layer of a fault.
  Manifest::FusedNode& List(const Node& node) {
    return manifest.nodes.emplace_back(node.name, node.op_type, node.origin.layer, node.origin.pass,
                                       node.origin.source_nodes);
  }

  Report report;
  // Complete but for the files' checksums.
  Manifest manifest;
  std::vector<FileLayout> files;
  Narrower narrower;
  std::vector<Archive> archives;
  Derivation derive;
  // Lines for the user that the report has no place for, such as how to repeat a choice.
  // kBundleFolder in a line stands for the output folder, quoted for a shell.
  std::vector<std::string> advice;
  // A failed check. The report explains it, and there are no files.
  Status verdict;
};

}  // namespace npuc

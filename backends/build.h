// What every target takes and gives.
#pragma once

#include "manifests/manifest.h"
#include "manifests/report.h"
#include "passes/strategy.h"

namespace npuc {

// The options that decide what a bundle holds.
struct BuildOptions {
  std::string target = std::string(kRyzenAiTarget);
  StrategyChoice strategy;
  // Whether float weights become 4-bit ones, and whether those do that the NPU cannot take.
  bool quantize = true;
  bool requantize = false;
  // 0 for one that the library has kernels for, else 32.
  int64_t block_size = 0;
  // Whom genai_config.json is written for: "ryzenai" or "reference".
  std::string runtime = "ryzenai";
  std::string model_name = "model";
  std::string data_extension = "onnx.data";
  // Larger constants go to the data file.
  uint64_t data_threshold = kKiB;
  std::optional<int64_t> max_seq_len;
  // Also write each partition as a model of its own.
  bool split = false;

  // The kernel generation. If empty, the newest in the libraries, or v1 with none.
  std::string kernels;
  std::vector<fs::path> txn_libraries;
  // Fail rather than leave an operator with no kernel on the CPU.
  bool fail_on_missing = false;

  std::optional<int> npu_layers;
  std::optional<uint64_t> npu_memory;
  // Regular expressions over the source's node names.
  std::vector<std::string> cpu_nodes;
  // In percent of the matmul weights.
  double min_offload = 0;

  // For Core ML. 0 bits stand for no palettes, and a group of 0 rows for the whole matrix.
  std::optional<int> palette_bits;
  int64_t palette_group = 0;
  int chunks = 1;

  // One that is given of the flags that steer offloading, or null.
  const char* offload_flag() const {
    if (!txn_libraries.empty()) return "--txn-library";
    if (!kernels.empty()) return "--kernels";
    if (npu_layers) return "--npu-layers";
    if (npu_memory) return "--npu-memory";
    if (!cpu_nodes.empty()) return "--cpu-nodes";
    if (min_offload > 0) return "--min-offload";
    return split ? "--split" : nullptr;
  }
};

// A bundle that is planned to the last byte, though no weight has been read.
struct Build {
  // A file that a library writes, so that its bytes are not known beforehand.
  struct Archive {
    std::string path;
    std::function<Status(const fs::path&)> write;
  };

  Report report;
  // Complete but for the files' checksums.
  Manifest manifest;
  std::vector<FileLayout> files;
  std::vector<Archive> archives;
  // A failed check. The report explains it, and there are no files.
  Status verdict;
};

}  // namespace npuc

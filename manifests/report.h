// report.json: what the compiler decided, and why. Its schema in schemas/ describes the keys.
#pragma once

#include <map>
#include <set>

#include "frontends/encoder/setup.h"
#include "ir/graph.h"
#include "manifests/sketch.h"
#include "partitioner/accounting.h"
#include "passes/core/changes.h"
#include "passes/core/pass_result.h"
#include "support/system.h"

namespace npuc {

// How many nodes there are of each operator type.
using Census = std::map<std::string, int>;
Census TakeCensus(const Graph& graph);

struct Report {
  struct CpuNode {
    std::string node;
    std::string op_type;
    std::string reason;
  };

  // How many kernels of a group the vendor's library of precompiled kernels has.
  struct Coverage {
    std::string label;
    int requested = 0;
    int matched = 0;
    int core = 0;
    int missing = 0;
  };

  std::string target;
  // The generation of the device's kernels that the bundle is for. Empty if the target has no
  // generations.
  std::string generation;
  std::optional<DecoderSizes> architecture;
  std::optional<EncoderSetup> encoder;
  std::vector<PassResult> passes;
  Census before;
  Census after;
  Offload offload;
  Memory memory;
  int64_t max_seq_len = 0;
  int npu_partitions = 0;
  int cpu_partitions = 0;
  std::vector<CpuNode> cpu_nodes;
  std::vector<Coverage> kernels;
  // The labels of the groups that the library may hold under names that npuc does not know.
  std::vector<std::string> unchecked_kernels;
  // How the `quantized` matrices are stored: in blocks, or else with a palette for so many rows.
  int bits = 4;
  int64_t block_size = 0;
  // Whether all blocks of an output channel have one scale.
  bool is_channel_wise = false;
  int64_t palette_group = 0;
  std::vector<QuantizedWeights> quantized;
  std::vector<std::string> warnings;
  // The warnings that ask for no action. report.json does not tell them from the others.
  std::set<std::string> remarks;
  Sketch decoder_graph;
  Sketch final_graph;

  void AddRemark(const std::string& text) { warnings.push_back(*remarks.insert(text).first); }
  int total_replaced() const;
  Coverage total_coverage() const;
};

// Such as "211 weight tensors to 4 bits, in blocks of 32". The report must have `quantized` ones.
std::string DescribeRounding(const Report& report);

std::string ToJson(const Report& report);

// Loads a report written by this or any earlier release. `path` is the file, or its bundle.
StatusOr<Report> LoadReport(const fs::path& path);

}  // namespace npuc

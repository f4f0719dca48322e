// How much of a lowered graph is on the NPU, and how much memory it takes.
#pragma once

#include <absl/container/flat_hash_set.h>

#include "partitioner/placement.h"

namespace npuc {

struct Offload {
  // The number of layers, including the head, whose matmuls are all on the NPU.
  int layers = 0;
  int total_layers = 0;
  double matmul_weight_percent = 0;
  // The layers whose attention is on the NPU, and the layers that have attention at all.
  int attention_layers = 0;
  int total_attention_layers = 0;
  int norms = 0;
  int total_norms = 0;
  // How often a token's activations pass from one partition to the next, and so to the other
  // device.
  int crossings = 0;
};

struct Memory {
  // The packed blobs.
  uint64_t npu_weight_bytes = 0;
  // The part of the NPU's weight bytes that only pads a matrix to a larger kernel.
  uint64_t npu_padding_bytes = 0;
  // The unpacked copies of the same matrices.
  uint64_t gpu_weight_bytes = 0;
  // Every other constant, the fused operators' norm gains and rotary tables included.
  uint64_t cpu_weight_bytes = 0;
  // All states, and the part of them that does not grow with the sequence.
  uint64_t kv_cache_bytes = 0;
  uint64_t fixed_state_bytes = 0;
};

// What a node contributes to the figures of Offload.
struct Work {
  int64_t weights = 0;
  bool attends = false;
  int norms = 0;
};

// For ONNX's operators and the dialects that define their traits. A target that lowers to another
// language brings its own counter.
Work WorkOf(const Node& node);
using WorkCounter = absl::FunctionRef<Work(const Node&)>;

// Leaves the crossings to the caller, who has the partitions.
Offload MeasureOffload(const Graph& graph, const Layers& layers, Placement device_of = DeviceOf,
                       WorkCounter work_of = WorkOf);

// Adds up the sizes of constants, each once.
class WeightCounter {
 public:
  virtual ~WeightCounter() = default;

  // The constant's size in bytes. 0 if the value is not a constant, or has been counted before.
  uint64_t Count(const Value* value);
  // The constants that the node and its bodies read.
  uint64_t CountReadBy(const Node& node);

 protected:
  // A target that keeps weights outside the graph overrides this.
  virtual uint64_t BytesOf(const Value& value) const;

 private:
  absl::flat_hash_set<const Value*> seen_;
};

// The size of all states for one sequence of `length` tokens. `cache_type` is for a runtime that
// keeps the KV caches in a type of its own.
uint64_t StateBytes(const Graph& graph, int64_t length, std::optional<DType> cache_type = {});

}  // namespace npuc

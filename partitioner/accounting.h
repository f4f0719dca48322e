// How much of a lowered graph is on the NPU, and how much memory it takes.
#pragma once

#include "partitioner/layers.h"
#include "partitioner/partition.h"
#include "partitioner/weight_plan.h"

namespace npuc {

struct Offload {
  // The layers, the head among them, that have all their matmuls on the NPU.
  int layers = 0;
  int total_layers = 0;
  double matmul_weight_percent = 0;
  // The layers whose attention is on the NPU, of those that have any.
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
  // The part of those that is there only to fill a larger kernel.
  uint64_t npu_padding_bytes = 0;
  // The unpacked copies of the same matrices.
  uint64_t gpu_weight_bytes = 0;
  // Every other constant, the fused operators' norm gains and rotary tables included.
  uint64_t cpu_weight_bytes = 0;
  uint64_t kv_cache_bytes = 0;
};

// How many norms an operator of this type computes.
int NormsIn(std::string_view op_type);

// Leaves the crossings to the caller, who has the partitions.
Offload MeasureOffload(const Graph& graph, const Layers& layers);

// With a KV cache for one sequence of `length` tokens.
Memory MeasureMemory(const Graph& graph, const WeightPlan& plan, int64_t length,
                     const TileLayout& layout = kV1Int4);

// The size of the constants that the partition reads.
uint64_t WeightBytes(const Partition& partition, const WeightPlan& plan);

}  // namespace npuc

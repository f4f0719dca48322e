#pragma once

#include "targets/ryzenai/layout/weight_plan.h"

namespace npuc::ryzenai {

// NAME.pb.bin, as it is read back.
struct WeightHeader {
  struct Tensor {
    uint64_t offset;
    uint64_t size;
    Type type;
  };
  struct Operator {
    std::string op_type;
    std::vector<Tensor> data;
  };
  struct OpMetadata {
    uint64_t max_npu_buffer_size;
    std::string first;
    std::string last;

    bool operator==(const OpMetadata&) const = default;
  };
  struct Layer {
    uint64_t offset;
    uint64_t size;
    std::vector<std::string> operators;
  };

  std::map<std::string, Operator> operators;
  std::map<std::string, OpMetadata> op_metadata;
  std::vector<Layer> layers;
  std::string filename;
  bool npu = false;
  bool gpu = false;
};

StatusOr<WeightHeader> ParseWeightHeader(const std::string& bytes);

// The bytes of NAME.pb.bin, as weight_header.proto describes them.
std::string SerializeWeightHeader(const Graph& graph, const WeightPlan& plan);

}  // namespace npuc::ryzenai

// The base of the fused operators. It knows which device a run stands for, which type each edge
// holds, and where the weights are. It copies AMD's runtime, quirks included, so that a bundle that
// only a forgiving library would run fails here too.
#pragma once

#include "targets/ryzenai/op_library/matrix.h"

namespace npuc::ops {

// How a kernel reads its cast attributes.
enum class CastRule : uint8_t {
  // Any list that is not empty converts the operator's only input, or its only output.
  kEmptiness,
  // A list of n converts the first n inputs. Any list converts all outputs.
  kCount,
  kIndices,
};

struct Contract {
  CastRule rule;
  // The slots that are converted if there is no attribute.
  Dims default_inputs;
  Dims default_outputs;
  // The slots that may be in the weight file, in order: the GPU's copies, then the packed blobs.
  std::vector<size_t> plain_slots = {};
  std::vector<size_t> packed_slots = {};
};

class FusedOperator : public Operator {
 protected:
  FusedOperator(const NodeInfo& node, Contract contract);

  bool is_last_in_header() const { return is_last_in_header_; }
  const WeightFile& file() const { return *file_; }

  // One run, on the device that the runtime would choose.
  class Run {
   public:
    Run(const FusedOperator& op, const Call& call);

    // A hybrid model decodes on the GPU. A model whose edges are declared bf16 runs only on the
    // NPU.
    bool on_npu() const { return on_npu_; }
    size_t batch() const { return dims_[0]; }
    size_t length() const { return dims_[1]; }

    Rows Read(size_t slot) const;
    // Writes the output with the shape [batch, rows / batch, width].
    void Write(size_t slot, const Rows& rows) const;
    Encoding OutputEncoding(size_t slot) const { return EncodingOf(op_.cast_outputs_, slot); }
    // An fp16 input, such as a gain. Empty if it is absent.
    std::vector<float> Constant(size_t slot) const;

    Bytes Packed(size_t index) const;
    // By the `index`th matrix, whose GPU copy starts at `slot`.
    Rows Multiply(const Matrix& matrix, const Rows& x, size_t index, size_t slot,
                  std::optional<size_t> gpu_bias_slot = {}) const;

   private:
    Encoding EncodingOf(const Dims& converted, size_t slot) const;
    Bytes Plain(size_t slot) const;

    const FusedOperator& op_;
    const Call& call_;
    Dims dims_;
    bool is_hybrid_;
    bool on_npu_;
  };

 private:
  Contract contract_;
  Dims cast_inputs_;
  Dims cast_outputs_;
  std::shared_ptr<const WeightFile> file_;
  std::vector<Bytes> offloaded_;
  bool is_last_in_header_;
};

}  // namespace npuc::ops

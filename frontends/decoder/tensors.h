#pragma once

#include "frontends/decoder/decoder.h"

namespace npuc {

// Reads a file's tensors by role. A tensor that is missing or has another shape is an error.
class RoleReader {
 public:
  virtual ~RoleReader() = default;

  // `layer` is ignored for the roles outside the layers.
  virtual StatusOr<Linear> ReadMatrix(Role role, int64_t layer, int64_t rows, int64_t columns) = 0;
  virtual StatusOr<Tensor> ReadGain(Role role, int64_t layer, int64_t size) = 0;
  virtual StatusOr<Tensor> ReadOffset(Role role, int64_t layer, int64_t size) = 0;
  // In fp32, as the parts of parts.h have it.
  virtual StatusOr<Tensor> ReadVector(Role role, int64_t layer, int64_t size) = 0;
  virtual StatusOr<CausalKernel> ReadKernel(Role role, int64_t layer, int64_t channels,
                                            int64_t taps) = 0;

  // How a file stores the experts' gate and up.
  enum class GateUp : uint8_t { kApart, kGateThenUp, kAlternating };
  virtual GateUp LayoutOfExperts(int64_t layer) const = 0;
  // A matrix of `count` * `rows` rows. Any factor of an expert is folded into its down matrix.
  virtual StatusOr<Linear> ReadExperts(Role role, int64_t layer, int64_t count, int64_t rows,
                                       int64_t columns) = 0;

  // Whether the file stores an MLP's gate and up as one matrix.
  virtual bool PacksGateUp() const = 0;
  // Lets the file have tensors of this role, which the model does not use.
  virtual void Discard(Role role, int64_t layer) = 0;
};

// Fills in all the decoder's tensors. Its family, its sizes and its layers' parts must be set.
Status ReadTensors(RoleReader& reader, Decoder& decoder);

}  // namespace npuc

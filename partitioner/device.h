// The interface through which the passes and the partitioner query a device.
#pragma once

#include <set>
#include <variant>

#include "ir/ops.h"
#include "partitioner/layers.h"

namespace npuc {

// The reason for a no; nothing stands for yes.
using Refusal = std::optional<std::string>;

// The user's choices of nodes and layers to keep off the NPU.
struct Steering {
  // How many of the last decoder layers to offload. A number greater than the layer count adds the
  // head.
  std::optional<int> npu_layers;
  // The names of the source nodes that stay on the CPU.
  std::set<std::string> pinned;
};

// The names of the nodes that match any of the regular expressions.
StatusOr<std::set<std::string>> FindPinned(const Graph& graph,
                                           std::span<const std::string> patterns,
                                           std::vector<std::string>& warnings);

// A K x N matrix of 4-bit weights, in blocks along K.
struct MatrixShape {
  int64_t k;
  int64_t n;
  int64_t block_size;
};

// A piece of work that a rewrite needs a kernel for.
struct Demand {
  // A stock node, as a part of a larger operator.
  struct Part {
    const Node* node;
  };
  struct MatMul {
    MatrixShape matrix;
    // Whether a kernel for a larger matrix will do.
    bool may_pad = true;
  };
  struct Rotation {
    int64_t heads;
    int64_t head_size;
  };

  // The node that stays on the CPU if the device lacks the kernel.
  const Node* owner;
  std::variant<Part, MatMul, Rotation> work;
};

// Every rewrite on the way to the NPU asks this class first, since a fused operator cannot go back
// to the CPU. The class itself stands for a device that takes everything; a target derives its own.
class DeviceSupport {
 public:
  explicit DeviceSupport(Steering steering = {}) : steering_(std::move(steering)) {}
  virtual ~DeviceSupport() = default;

  const Steering& steering() const { return steering_; }
  const Layers& layers() const { return layers_; }
  void set_layers(Layers layers) { layers_ = layers; }

  // Whether the user and the device let a stock node go to the NPU, given the kernels for it.
  Refusal Refuse(const Node& node) const;

  // Asks for all the kernels that a rewrite needs. The device may record missing kernels for the
  // report.
  virtual Refusal Request(std::span<const Demand> /*demands*/) { return std::nullopt; }

  // The number of weights in the kernel that would run this matrix, padding included. Nullopt if
  // the device has no kernel for the matrix.
  virtual std::optional<int64_t> KernelArea(MatrixShape matrix) const {
    return matrix.k * matrix.n;
  }

  // The block size to quantize these K x N matrices in, if the user has not chosen.
  virtual int64_t ChooseBlockSize(std::span<const Ints> /*matrices*/) const { return 32; }

  // The sizes among which --max-size may choose, in ascending order.
  virtual Ints BlockSizes() const { return {32, 64, 128}; }

  // Why a float K x N matrix is better left as it is.
  virtual Refusal RefuseBlocks(int64_t /*k*/, int64_t /*n*/) const { return std::nullopt; }
  // Whether the target itself says which weights that came quantized need --requantize.
  virtual bool JudgesQuantizedWeights() const { return false; }

  // Whether an Add after the matmul should stay a node, rather than become the matmul's bias.
  virtual bool KeepsBiasApart(const op::MatMulNBits& /*matmul*/) const { return false; }

  // Why a node that nothing refused is still on the CPU.
  virtual std::string WhyNotFused(const Node& node) const;

 protected:
  virtual Refusal RefuseOperator(const Node& /*node*/) const { return std::nullopt; }

 private:
  Steering steering_;
  Layers layers_;
};

// Refuses weights that are not in the format that every NPU takes: 4 bits, with 4-bit zero points
// and rows in order.
Refusal RefuseUnlessInt4(const op::MatMulNBits& matmul);

}  // namespace npuc

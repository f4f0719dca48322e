#pragma once

#include "ir/ops.h"
#include "partitioner/kernel_catalog.h"
#include "partitioner/layers.h"

namespace npuc {

// Why not, or nothing for yes.
using Refusal = std::optional<std::string>;

// What the user keeps off the NPU.
struct Steering {
  // Only the last so many repeated layers are offloaded. One more than all of them adds the head.
  std::optional<int> npu_layers;
  // Names of the source's nodes.
  std::set<std::string> pinned;
  // Whether the strategy has no pass that would offload anything but matmuls.
  bool only_matmuls = false;
};

// Whether the NPU takes the weights of this MatMulNBits as they are stored.
Refusal RefuseWeightFormat(const op::MatMulNBits& matmul, const Generation& generation = kV1);

// Decides what may go to the NPU. Every fusion asks before it lowers, since a fused operator cannot
// go back to the CPU.
class NpuSupport {
 public:
  // With no catalog, every kernel is taken to exist.
  explicit NpuSupport(Layers layers = {}, Steering steering = {},
                      const Generation& generation = kV1, const KernelCatalog* catalog = nullptr)
      : layers_(layers),
        steering_(std::move(steering)),
        generation_(&generation),
        catalog_(catalog) {}

  const Generation& generation() const { return *generation_; }
  const Steering& steering() const { return steering_; }

  // Whether a stock node may become part of a fused operator, given the kernels for it.
  Refusal Refuse(const Node& node) const;

  // The kernels that such a node needs as part of a larger operator.
  std::vector<KernelGroup> KernelsFor(const Node& node) const;
  // With the shape that the matrix is padded to, or with its own if no kernel holds it.
  KernelGroup MatMulKernel(int64_t k, int64_t n, int64_t block_size) const;
  bool Has(const KernelGroup& group) const;
  bool has_catalog() const { return catalog_ != nullptr; }
  void set_layers(Layers layers) { layers_ = layers; }

 private:
  Refusal RefuseBySteering(const Node& node) const;

  Layers layers_;
  Steering steering_;
  const Generation* generation_;
  const KernelCatalog* catalog_;
};

}  // namespace npuc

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
};

// Whether the NPU takes the weights of this MatMulNBits as they are stored.
Refusal RefuseWeightFormat(const op::MatMulNBits& matmul);

// Decides what may go to the NPU. Every fusion asks before it lowers, since a fused operator cannot
// go back to the CPU.
class NpuSupport {
 public:
  // With no catalog, every kernel is taken to exist.
  explicit NpuSupport(Layers layers = {}, Steering steering = {},
                      const KernelCatalog* catalog = nullptr)
      : layers_(layers), steering_(std::move(steering)), catalog_(catalog) {}

  // Whether a stock node may become part of a fused operator, given the kernels for it.
  Refusal Refuse(const Node& node) const;

  // The kernels that such a node needs there.
  std::vector<KernelGroup> KernelsFor(const Node& node) const;
  // With the shape that the matrix is padded to, or with its own if no kernel holds it.
  KernelGroup MatMulKernel(int64_t k, int64_t n, int64_t block_size) const;
  bool Has(const KernelGroup& group) const { return !catalog_ || catalog_->Has(group); }
  bool has_catalog() const { return catalog_ != nullptr; }
  void set_layers(Layers layers) { layers_ = layers; }

 private:
  Refusal RefuseBySteering(const Node& node) const;

  Layers layers_;
  Steering steering_;
  const KernelCatalog* catalog_;
};

}  // namespace npuc

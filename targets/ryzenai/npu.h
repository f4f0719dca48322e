// What AMD's NPU can run, given a kernel generation and a library of kernels.
#pragma once

#include "partitioner/device.h"
#include "targets/ryzenai/bins/kernel_catalog.h"
#include "targets/ryzenai/layout/weight_plan.h"

namespace npuc::ryzenai {

struct Kernels;

class Npu final : public DeviceSupport {
 public:
  struct Setup {
    Generation generation = kV2;
    // With no catalog, every kernel is taken to exist.
    const KernelCatalog* catalog = nullptr;
    // Whether the NPU also decodes. In a hybrid bundle, the GPU does.
    bool decodes = false;
    // Whether the strategy has no pass that would offload anything but matmuls.
    bool only_matmuls = false;
    // The longest sequence that the user asks for. By default no bundle has a longer one.
    int64_t max_seq_len = kLongestPass;
    std::string weight_file = {};
    // The library that `catalog` belongs to.
    std::shared_ptr<const Kernels> kernels = {};
  };

  Npu(Setup setup, Steering steering)
      : DeviceSupport(std::move(steering)),
        setup_(std::move(setup)),
        weights_(setup_.weight_file) {}

  const Generation& generation() const { return setup_.generation; }
  const Kernels& kernels() const { return *setup_.kernels; }
  bool has_catalog() const { return setup_.catalog != nullptr; }
  bool decodes() const { return setup_.decodes; }
  bool takes_only_matmuls() const { return setup_.only_matmuls; }
  // Whether GQO would forget a sliding window that the bundle's sequences can outgrow.
  bool DropsWindow(int64_t window) const {
    return window > LongestPassFor(setup_.max_seq_len) && window < setup_.max_seq_len;
  }
  DType cache_dtype() const { return decodes() ? DType::kBfloat16 : DType::kFloat16; }

  // The file that the runtime streams weights from. The last pass fills it.
  WeightPlan& weights() { return weights_; }
  const WeightPlan& weights() const { return weights_; }

  // The matrix's kernel, in the shape that the matrix is padded to. If no kernel holds the matrix,
  // the group has the matrix's own shape.
  KernelGroup MatMulKernel(MatrixShape matrix) const;

  // The kernels for want of which a node stayed on the CPU, sorted.
  std::vector<KernelGroup> MissingKernels() const;

  Refusal Request(std::span<const Demand> demands) override;
  std::optional<int64_t> KernelArea(MatrixShape matrix) const override;
  int64_t ChooseBlockSize(std::span<const Ints> matrices) const override;
  Ints BlockSizes() const override { return {32, 128}; }
  bool KeepsBiasApart(const op::MatMulNBits& matmul) const override;
  std::string WhyNotFused(const Node& node) const override;

 protected:
  Refusal RefuseOperator(const Node& node) const override;

 private:
  std::vector<KernelGroup> KernelsFor(Demand::Part part) const;
  std::vector<KernelGroup> KernelsFor(Demand::MatMul matmul) const;
  static std::vector<KernelGroup> KernelsFor(Demand::Rotation rotation);
  bool Has(const KernelGroup& group) const;

  Setup setup_;
  WeightPlan weights_;
  // Each kernel that was asked for in vain, with the node that needed it.
  std::vector<std::pair<const Node*, KernelGroup>> unmet_;
};

// The device of a Match or a Draft in one of this target's passes.
template <typename View>
const Npu& NpuOf(const View& view) {
  return dynamic_cast<const Npu&>(view.device());
}

}  // namespace npuc::ryzenai

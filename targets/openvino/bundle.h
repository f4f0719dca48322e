// A bundle's IR, read back from its files.
#pragma once

#include "targets/target.h"

namespace npuc::openvino {

inline constexpr std::string_view kOpeningCheck = "ir";

class Bundle final : public DecoderArtifact {
 public:
  // Fails for an IR that the NPU plugin would refuse or get wrong.
  static StatusOr<Bundle> Load(const fs::path& folder, const Manifest& manifest);
  static StatusOr<Bundle> Read(std::string_view xml, const std::shared_ptr<const File>& bin,
                               const Manifest& manifest);

  StatusOr<bool> CheckStructure(const OptionValues& values, Validation& validation) const override;
  std::unique_ptr<Comparison> StartComparison() const override;
  StatusOr<Executable> ToExecutable(LogitRows rows, int threads) const override;
  StatusOr<VendorRuntime> FindRuntime(RunsOn device, const Hardware& hardware,
                                      const OptionValues& values) const override;
  Inventory Describe(const Report& /*report*/) const override {
    return Inventory::Of(*model().graph);
  }
  NamedTensors Constants() const override { return ConstantsOf(ir()); }

  // In stock operators.
  const Model& model() const { return in_onnx_; }
  const Graph& ir() const { return *ir_.graph; }
  const Manifest& manifest() const { return manifest_; }
  size_t layers() const { return layers_; }

 private:
  fs::path folder_;
  Manifest manifest_;
  Model ir_;
  Model in_onnx_;
  size_t layers_ = 0;
};

}  // namespace npuc::openvino

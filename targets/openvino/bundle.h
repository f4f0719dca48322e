// A bundle's IR, read back from its files.
#pragma once

#include "support/system.h"
#include "validate/read_back.h"

namespace npuc::openvino {

class Bundle final : public ReadBack {
 public:
  // Fails for an IR that the NPU plugin would refuse or get wrong.
  static StatusOr<Bundle> Load(const fs::path& folder, const Manifest& manifest);
  static StatusOr<Bundle> Read(std::string_view xml, const std::shared_ptr<const File>& bin,
                               const Manifest& manifest);

  const Model& model() const override { return in_onnx_; }
  // As the NPU plugin runs a prompt: padded on the left, and with a gap before the next token.
  Schedule ScheduleFor(const Graph& graph, const Prompt& prompt) const override;
  Arrays FeedsAt(int64_t past, std::span<const int64_t> tokens, int64_t room) const override;
  bool IsInFp16(const Node& /*node*/) const override { return true; }
  double RoundingTolerance() const override;
  void CheckOwnConstants(const Graph& decoder, std::vector<Failure>& failures) const override;

  const Graph& ir() const { return *ir_.graph; }
  const Manifest& manifest() const { return manifest_; }
  size_t caches() const { return ir().outputs().size() / 2; }

 private:
  Manifest manifest_;
  Model ir_;
  Model in_onnx_;
};

}  // namespace npuc::openvino

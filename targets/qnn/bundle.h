// A bundle's pipeline, read back from its files.
#pragma once

#include "targets/qnn/genai_config.h"
#include "targets/target.h"

namespace npuc::qnn {

// onnxruntime-genai's static pipeline: whole windows with padding, and then single tokens.
class PipelineConvention final : public CallingConvention {
 public:
  PipelineConvention(int64_t window, int64_t pad_id)
      : CallingConvention(window), window_(window), pad_id_(pad_id) {}

  // Each step copies a static cache whole, so a chat starts with short caches.
  int64_t CacheCapacityFor(int64_t length) const override {
    return std::max<int64_t>(2 * length, 256);
  }
  StatusOr<std::vector<CarriedState>> StartStates(const Graph& graph, int64_t room) const override;
  StatusOr<Arrays> FeedsFor(const Graph& graph, const Call& call) const override;
  // With caches just as long as the prompt needs.
  StatusOr<Schedule> ScheduleFor(const Graph& graph, const Prompt& prompt) const override;
  // The feeds alone, for caches of `room` tokens.
  StatusOr<Schedule> CallsFor(const Graph& graph, const Prompt& prompt, int64_t room) const;

 private:
  int64_t window_;
  int64_t pad_id_;
};

class Bundle final : public DecoderArtifact {
 public:
  static StatusOr<Bundle> Load(const fs::path& folder, const Manifest& manifest);

  // The embeddings, the contexts and the head, joined. CheckPipeline() shows that each iterator is
  // its context at another length, so this one model stands for both.
  const Model& model() const { return joined_; }
  // The same with no pairs, which can be compared with the source within tight limits.
  const Model& model_in_floats() const { return without_pairs_ ? *without_pairs_ : joined_; }
  StatusOr<bool> CheckStructure(const OptionValues& values, Validation& validation) const override;
  std::unique_ptr<Comparison> StartComparison() const override;
  Status Simulate(const OptionValues& values, const CompareOptions& options,
                  Validation& validation) const override;
  // In the bundle's own types and with the head's accuracy_level, as the runtime has them.
  StatusOr<Executable> ToExecutable(LogitRows rows, int threads) const override;
  StatusOr<VendorRuntime> FindRuntime(RunsOn device, const Hardware& hardware,
                                      const OptionValues& values) const override;
  Inventory Describe(const Report& /*report*/) const override {
    return Inventory::Of(*model().graph);
  }
  NamedTensors Constants() const override { return ConstantsOf(*joined_.graph); }

  // Nothing if genai_config.json has no pad_token_id.
  std::optional<int64_t> PadId() const;

  fs::path folder;
  Manifest manifest;
  Layout layout;
  Json config;
  int layers = 0;
  // The plain models, also where the bundle is prepared.
  std::vector<StageModel> models;
  std::shared_ptr<const PipelineConvention> convention;

 private:
  Model joined_;
  std::optional<Model> without_pairs_;
};

}  // namespace npuc::qnn

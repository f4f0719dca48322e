// What all targets share for embedding models and rerankers.
#pragma once

#include "targets/target.h"
#include "validate/encoder/comparison.h"

namespace npuc {

class EncoderArtifact : public Artifact {
 public:
  // `model` is the bundle as EncoderComparison has it.
  EncoderArtifact(fs::path folder, Manifest manifest, Model model)
      : folder_(std::move(folder)), manifest_(std::move(manifest)), model_(std::move(model)) {}

  const fs::path& folder() const { return folder_; }
  const Manifest& manifest() const { return manifest_; }
  const Model& model() const { return model_; }

  StatusOr<bool> CheckStructure(const OptionValues& values, Validation& validation) const override;
  // For a bundle whose weights are those of stock operators. The result refers to the artifact.
  virtual EncoderComparison StartComparison() const;
  // Whether the options name a vendor's simulator.
  virtual bool AsksForSimulator(const OptionValues& /*values*/) const { return false; }
  Inventory Describe(const Report& /*report*/) const override {
    return Inventory::Of(*model_.graph);
  }
  NamedTensors Constants() const override { return ConstantsOf(*model_.graph); }

 private:
  fs::path folder_;
  Manifest manifest_;
  Model model_;
};

class EncoderBackend : public Backend {
 public:
  TargetSummary Summarize(const Report& report) const final;

 protected:
  // Says what runs the bundle, such as "one graph for the HTP".
  virtual std::string_view Form() const = 0;

  // With `pads`, every call takes as long as the longest text, so the default length is shorter.
  // Warns of the target's options `for_decoders`.
  static StatusOr<Contract> ContractFor(Source& source, const BuildOptions& options, bool pads,
                                        std::span<const Option> for_decoders = {});
};

// A bundle that is one ONNX model.
class OnnxEncoderBackend : public EncoderBackend {
 public:
  std::vector<std::string> RequiredFiles(const Manifest& manifest) const override;

 protected:
  static Status EmitModel(const Lowered& lowered, Device device, Build& build);
};

class OnnxEncoderArtifact : public EncoderArtifact {
 public:
  using EncoderArtifact::EncoderArtifact;

  // Gives an `Own`, which is this class or derives from it.
  template <typename Own = OnnxEncoderArtifact>
  static StatusOr<std::unique_ptr<Artifact>> Open(const fs::path& folder, const Manifest& manifest,
                                                  bool has_fixed_shapes) {
    ABSL_ASSIGN_OR_RETURN(Model model, LoadModel(folder, manifest, has_fixed_shapes));
    return std::make_unique<Own>(folder, manifest, std::move(model));
  }

  // Also checks that ONNX Runtime loads the file as it is.
  EncoderComparison StartComparison() const override;

 private:
  static StatusOr<Model> LoadModel(const fs::path& folder, const Manifest& manifest,
                                   bool has_fixed_shapes);
};

}  // namespace npuc

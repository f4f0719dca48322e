#include "targets/ryzenai/artifact.h"

#include "ir/extract.h"
#include "targets/ryzenai/bins/selection.h"
#include "targets/ryzenai/checks/compare.h"
#include "targets/ryzenai/checks/genai_config.h"
#include "targets/ryzenai/checks/packer_cases.h"
#include "targets/ryzenai/checks/structure.h"
#include "targets/ryzenai/host.h"
#include "targets/ryzenai/options.h"
#include "targets/ryzenai/settings.h"

namespace npuc::ryzenai {
namespace {

Tensor Zeros(uint64_t bytes) {
  return Tensor::Filled(DType::kUint8, {static_cast<int64_t>(bytes)}, 0);
}

// A head computes only the last position because its result declares a length of 1.
Model WithAllPositions(const Model& bundle) {
  Model model = Clone(bundle);
  bool is_pruned = false;
  for (const Node* node : model.graph->nodes()) {
    is_pruned |= node->attributes.Int("prune") != 0;
    for (Value* result : node->outputs()) {
      if (is_pruned && result && result->type.rank() == 3)
        result->type = result->type.WithDim(1, Dim());
    }
  }
  return model;
}

class RyzenAiArtifact final : public DecoderArtifact {
 public:
  explicit RyzenAiArtifact(Bundle bundle) : bundle_(std::move(bundle)) {}

  StatusOr<bool> CheckStructure(const OptionValues& options,
                                Validation& validation) const override {
    ABSL_ASSIGN_OR_RETURN(const TxnLibrary library, TxnLibrary::Open(GivenLibraries(options)));
    ABSL_RETURN_IF_ERROR(library.Catalog(nullptr).status());
    bool can_run = true;
    for (const auto check : kStructureChecks)
      can_run &= validation.checks.emplace_back(check(bundle_)).failures.empty();
    if (!can_run) return false;
    validation.checks.push_back(CheckKernels(bundle_));
    if (!library.bins().empty()) validation.checks.push_back(CheckLibraryFit(bundle_, library));
    return true;
  }

  std::unique_ptr<Comparison> StartComparison() const override { return ComparisonOf(bundle_); }

  // A prompt takes the NPU's path even in a hybrid bundle.
  StatusOr<Executable> ToExecutable(LogitRows rows, int threads) const override {
    Model model = rows == LogitRows::kAll ? WithAllPositions(bundle_.model) : Clone(bundle_.model);
    ABSL_ASSIGN_OR_RETURN(Executable executable,
                          Executable::OfDecoder(std::move(model), bundle_.SetupForCpu(threads),
                                                PrefillChunkOf(bundle_)));
    executable.rope_switch = bundle_.manifest.options.rope_switch;
    return executable;
  }

  StatusOr<VendorRuntime> FindRuntime(RunsOn device, const Hardware& hardware,
                                      const OptionValues& /*values*/) const override {
    return ryzenai::FindRuntime(bundle_, device, hardware);
  }

  Inventory Describe(const Report& report) const override {
    Inventory inventory = Inventory::Of(*bundle_.model.graph);
    std::vector<Inventory::Item>& items = inventory.items;
    for (const Manifest::Blob& blob : bundle_.manifest.blobs) {
      std::erase_if(items,
                    [&](const Inventory::Item& item) { return item.tensor.name == blob.name; });
      items.push_back({{blob.name, blob.layout, {blob.k, blob.n}, Zeros(blob.size)},
                       blob.k * blob.n * blob.matrices});
    }
    if (const Tensor copies = Zeros(report.memory.gpu_weight_bytes);
        copies.byte_size() > 0 && bundle_.Is(kGpuJit)) {
      items.push_back({{"the GPU's copies", "unpacked", copies.dims(), copies}, 0});
    }
    return inventory;
  }

  NamedTensors Constants() const override {
    return ConstantsReadIn(*bundle_.model.graph,
                           [&](const Node& node, int slot) { return bundle_.Stored(node, slot); });
  }

  StatusOr<Json> RecordingKeys() const override {
    ABSL_ASSIGN_OR_RETURN(Json cases, PackerCases(bundle_));
    return Json{{"strategy", bundle_.manifest.strategy},
                {"kernels", bundle_.keys.kernels},
                {"packer", std::move(cases)}};
  }

 private:
  Bundle bundle_;
};

}  // namespace

std::unique_ptr<Artifact> ArtifactOf(Bundle bundle) {
  return std::make_unique<RyzenAiArtifact>(std::move(bundle));
}

}  // namespace npuc::ryzenai

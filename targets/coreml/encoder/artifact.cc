#include "targets/coreml/encoder/artifact.h"

#include "exec/accuracy.h"
#include "ir/encoder_graph.h"
#include "passes/utils/matrices.h"
#include "support/text.h"
#include "targets/coreml/checks/to_onnx.h"
#include "targets/coreml/checks/weights.h"
#include "targets/coreml/mil/compressed.h"
#include "targets/coreml/mil/ops.h"
#include "targets/coreml/options.h"
#include "targets/coreml/packages.h"
#include "validate/decoder_graph.h"
#include "validate/weights/check_tables.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"

namespace npuc::coreml {
namespace {

// The source's product that each `linear` operator gives.
std::map<std::string, std::string> ProductsOf(const Manifest& manifest) {
  std::map<std::string, std::string> products;
  for (const Manifest::FusedNode& node : manifest.nodes) {
    if (!node.source_outputs.empty()) products[node.name] = node.source_outputs[0];
  }
  return products;
}

class EncoderPackage final : public EncoderArtifact {
 public:
  EncoderPackage(const fs::path& folder, const Manifest& manifest, Model in_onnx, Model function)
      : EncoderArtifact(folder, manifest, std::move(in_onnx)), function_(std::move(function)) {}

  EncoderComparison StartComparison() const override {
    return {model(), std::bind_front(&EncoderPackage::Restore, this), /*computes_in_fp16=*/true,
            /*stores_fp16=*/true};
  }

  Inventory Describe(const Report& /*report*/) const override {
    return Inventory::Of(*function_.graph);
  }
  NamedTensors Constants() const override { return ConstantsOf(*function_.graph); }

 private:
  // Checks the operator's matrix, and puts it in the place of the source's.
  static Status RestoreMatrix(const Node& linear, const Node* matmul, int threads,
                              Restored& restored) {
    const std::optional<ConstantMatrix> source = matmul ? MatrixOf(*matmul) : std::nullopt;
    const std::vector<Tile> tiles =
        source ? TilesOf(std::array{&linear}, source->floats.dims()) : std::vector<Tile>();
    if (tiles.empty() || !ElementsOf(*linear.input(1)))
      return CheckFailed("the source has no matrix of its size there");
    ABSL_RETURN_IF_ERROR(CheckWeights(tiles, source->floats, threads));
    restored.model.graph->SetDefault(*matmul->input(1),
                                     Transposed(CastFinite(Assembled(tiles), DType::kFloat32)));
    restored.change->matrices.push_back(
        {matmul->input(0)->name(), matmul->output()->name(), tiles[0].k, {.node = linear.name}});
    return OkStatus();
  }

  StatusOr<std::optional<Restored>> Restore(const Model& exact, const CompareOptions& options,
                                            Validation& validation) const {
    int bits = 0;
    ABSL_RETURN_IF_ERROR(
        ReadManifestKeys([&] { bits = manifest().options.of_target.value(kPaletteBitsKey, 0); }));
    Restored restored{CopyInFp32(exact), ChangeOfPalettes(bits)};
    ValueMap values = ValuesByName(*restored.model.graph);
    std::map<std::string, std::string> products = ProductsOf(manifest());
    CheckResult check{"constants", StrCat(Plural(products.size(), "matmul"),
                                          ", each weight the nearest that it can be")};
    std::vector<StoredTable> tables;
    for (const Node* node : function_.graph->nodes()) {
      if (node->Is(mil::kLinear)) {
        const Value* product = values[products[node->name]];
        Status status = RestoreMatrix(*node, product ? product->producer() : nullptr,
                                      options.threads, restored);
        if (absl::IsUnavailable(status)) return status;
        if (!status.ok())
          check.failures.push_back(
              {StrCat("its weights are not the source's: ", status.message()), node->name});
      } else if (const auto parts = mil::Compressed::Of(*node->input(0));
                 node->op_type == "gather" && parts.scales &&
                 parts.data->type.dtype == DType::kInt8 && ElementsOf(*node->input(0))) {
        tables.push_back({node->name, mil::DimsOf(parts.data),
                          Int8Rows{*parts.data->constant(), *parts.scales->constant()}});
      }
    }
    ABSL_ASSIGN_OR_RETURN(const std::vector<Failure> failures,
                          RestoreTables(*exact.graph, std::move(tables), manifest().options,
                                        options.threads, restored.model));
    check.failures.insert(check.failures.end(), failures.begin(), failures.end());
    if (!validation.checks.emplace_back(std::move(check)).failures.empty()) return std::nullopt;
    return restored;
  }

  Model function_;
};

}  // namespace

StatusOr<std::unique_ptr<Artifact>> OpenEncoderPackage(const fs::path& folder,
                                                       const Manifest& manifest) {
  if (manifest.partitions.size() != 1) return BadInput(kManifestFile, " must list one package");
  const std::string& name = manifest.partitions[0].file;
  ABSL_ASSIGN_OR_RETURN(mil::Program program, LoadProgram(folder, name));
  const auto is_for_states = [](const Node* node) {
    return node->Is(mil::kSliceUpdate) || node->Is(mil::kReadState) || node->Is(mil::kWriteState);
  };
  if (program.size() != 1 || program[0].has_state ||
      std::ranges::any_of(program[0].graph().nodes(), is_for_states))
    return BadInput(name, " must have one function, with no state");
  Model in_onnx = EncoderToOnnx(program[0].graph(), ProductsOf(manifest));
  ABSL_RETURN_IF_ERROR(Within(OpenEncoderShapes(in_onnx, manifest.options.max_seq_len), name));
  return std::make_unique<EncoderPackage>(folder, manifest, std::move(in_onnx),
                                          std::move(program[0].shapes[0]));
}

}  // namespace npuc::coreml

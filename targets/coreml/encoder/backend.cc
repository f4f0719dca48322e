#include "targets/coreml/encoder/backend.h"

#include "targets/coreml/emit.h"
#include "targets/coreml/encoder/artifact.h"
#include "targets/coreml/encoder/lower.h"
#include "targets/coreml/neural_engine.h"
#include "targets/coreml/options.h"
#include "targets/coreml/package_files.h"
#include "targets/coreml/passes/passes.h"
#include "targets/coreml/write_package.h"
#include "targets/files.h"

namespace npuc::coreml {
namespace {

class PackageEncoders final : public EncoderBackend {
  std::string_view Form() const override { return "one Core ML package with fixed shapes"; }

  StatusOr<Contract> Wants(Source& source, const BuildOptions& options) const override {
    ABSL_ASSIGN_OR_RETURN(Contract contract,
                          ContractFor(source, options, /*pads=*/true,
                                      std::array{kStateful, kStateless, kPrefillLength, kChunks}));
    auto engine = std::make_shared<NeuralEngine>();
    engine->palette_bits = PaletteBits(options);
    // One palette for a whole matrix would double the loss of some short texts.
    engine->palette_group = options.values.Integer(kPaletteGroup).value_or(128);
    const std::string& table = options.quantization.embedding;
    engine->rounds_table = table.empty() ? engine->palette_bits > 0 : table != "float";
    contract.passes.push_back(kLowerEncoder);
    if (engine->palette_bits > 0) contract.passes.push_back(kMakePalettes);
    contract.device = std::move(engine);
    contract.has_fixed_shapes = contract.encodes_in_fp16 = true;
    contract.own_weights_flag = kPalettize.flag;
    return contract;
  }

  Status Emit(const Lowered& lowered, Build& build) const override {
    RecordWeightFormats(EngineOf(*lowered.contract.device), build);
    build.Account(lowered.graph(), lowered.layers(), LikelyDevice, WorkOfMil);
    AddChatFiles(lowered.source.chat.files, build);
    mil::Program program;
    program.push_back(mil::Function::Of(mil::kMainFunction, std::move(lowered.source.model())));
    return AddPackage(program, build.manifest.options.model_name + ".mlpackage", "", build);
  }

  std::vector<std::string> RequiredFiles(const Manifest& manifest) const override {
    return FilesOfPackages(manifest);
  }

  StatusOr<std::unique_ptr<Artifact>> Open(const fs::path& folder,
                                           const Manifest& manifest) const override {
    return OpenEncoderPackage(folder, manifest);
  }
};

}  // namespace

const Backend& Encoders() {
  static const PackageEncoders backend;
  return backend;
}

}  // namespace npuc::coreml

#include "targets/openvino/encoder/artifact.h"

#include "ir/builder.h"
#include "support/os/process.h"
#include "targets/openvino/c_api.h"
#include "targets/openvino/checks/to_onnx.h"
#include "targets/openvino/checks/tokenizer.h"
#include "targets/openvino/host.h"
#include "targets/openvino/ir/reader.h"

namespace npuc::openvino {
namespace {

class EncoderIr final : public EncoderArtifact {
 public:
  using EncoderArtifact::EncoderArtifact;

  StatusOr<bool> CheckStructure(const OptionValues& values, Validation& validation) const override {
    ABSL_ASSIGN_OR_RETURN(const bool can_run, EncoderArtifact::CheckStructure(values, validation));
    if (can_run) ABSL_RETURN_IF_ERROR(CheckTokenizerIr(folder(), manifest(), validation));
    return can_run;
  }

  EncoderComparison StartComparison() const override {
    EncoderComparison comparison = EncoderArtifact::StartComparison();
    comparison.computes_in_fp16 = comparison.stores_fp16 = true;
    return comparison;
  }

  StatusOr<VendorRuntime> FindRuntime(RunsOn device, const Hardware& /*hardware*/,
                                      const OptionValues& /*values*/) const override {
    const Software software = FindOpenVino();
    ABSL_RETURN_IF_ERROR(software.Require());
    return VendorRuntime{.simulator = "the CPU behind Intel's NPU plugin",
                         .software = software,
                         .load_encoder = [=, this](const LoadOptions& /*options*/) {
                           return Load(software.path, device == RunsOn::kSimulator);
                         }};
  }

 private:
  // As TextEmbeddingPipeline does for a fixed length.
  StatusOr<LoadedEncoder> Load(const fs::path& library, bool is_simulated) const {
    static constexpr CApi::Property kOnCpu[] = {{"NPU_USE_NPUW", "YES"}, {"NPUW_DEVICES", "CPU"}};
    const int64_t length = manifest().options.max_seq_len;
    ABSL_ASSIGN_OR_RETURN(const CApi api, CApi::Load(library));
    ABSL_ASSIGN_OR_RETURN(CObject core, api.CreateCore(is_simulated));
    ABSL_ASSIGN_OR_RETURN(
        const CObject graph,
        CreateObject(api, api.read_graph, api.free_graph, core.get(),
                     PathText(folder() / kXmlFile).c_str(), PathText(folder() / kBinFile).c_str()));
    std::vector<std::string> inputs;
    std::array<int64_t, 2> dims[] = {{1, 1}, {length, length}};
    for (const Value* input : model().graph->inputs())
      ABSL_RETURN_IF_ERROR(api.Check(
          api.reshape(graph.get(), inputs.emplace_back(input->name()).c_str(), {{2, 2}, dims})));
    const MutedStream muted(Stream::kOutput);
    ABSL_ASSIGN_OR_RETURN(
        CObject compiled,
        CreateObject(api, api.compile_graph, api.free_model, core.get(), graph.get(), "NPU",
                     is_simulated ? std::size(kOnCpu) : 0, kOnCpu));
    ABSL_ASSIGN_OR_RETURN(CObject request,
                          CreateObject(api, api.create_request, api.free_request, compiled.get()));
    // An array's elements go in reverse order, so the request goes first.
    const auto objects = std::make_shared<std::array<CObject, 3>>(
        std::array{std::move(core), std::move(compiled), std::move(request)});
    const auto infer = [api, objects, inputs, setup = *manifest().encoder](
                           const Arrays& feeds) -> StatusOr<std::vector<float>> {
      for (const std::string& name : inputs)
        ABSL_RETURN_IF_ERROR(api.Feed(objects->back().get(), name, feeds.at(name)));
      ABSL_ASSIGN_OR_RETURN(std::vector<float> rows,
                            api.Infer(objects->back().get(), OutputNameOf(setup)));
      rows.resize(std::min<size_t>(rows.size(), setup.width));
      return rows;
    };
    return LoadedEncoder{infer, length};
  }
};

StatusOr<Model> ReadEncoderIr(const fs::path& folder, const Manifest& manifest) {
  constexpr uint64_t kLargestEncoderXml = 512 * kMiB;
  ABSL_ASSIGN_OR_RETURN(const std::string xml, ReadFile(folder / kXmlFile, kLargestEncoderXml));
  ABSL_ASSIGN_OR_RETURN(const auto bin, OpenModelFile(folder / kBinFile));
  ABSL_ASSIGN_OR_RETURN(const ParsedIr parsed, Parse(xml, bin));
  const Graph& ir = *parsed.model.graph;
  const char* output = OutputNameOf(*manifest.encoder);
  if (ir.outputs().size() != 1 || ir.outputs()[0]->name() != output)
    return BadInput("its one Result must be ", output);
  if (!std::ranges::all_of(ir.inputs(), [](const Value* input) {
        return input->type == Type{DType::kInt64, Shape(2)};
      }))
    return BadInput("its inputs must be i64 with two open axes");
  ABSL_ASSIGN_OR_RETURN(Model model,
                        ToOnnx(ir, std::max<int64_t>(manifest.options.quantization.block_size, 0)));
  if (manifest.encoder->ranks) return model;
  Graph& graph = *model.graph;
  GraphBuilder builder(model, graph.return_node(), "read back");
  Value* result = builder.Add("Gather", {graph.outputs()[0], builder.Integer(-1)}, {{"axis", 1}});
  result->type = {DType::kFloat32,
                  Shape{{}, graph.outputs()[0]->producer()->input(0)->type.dim(-1)}};
  graph.SetOutputs({result});
  return model;
}

}  // namespace

StatusOr<std::unique_ptr<Artifact>> OpenEncoderIr(const fs::path& folder,
                                                  const Manifest& manifest) {
  ABSL_ASSIGN_OR_RETURN(Model model, Within(ReadEncoderIr(folder, manifest), kXmlFile));
  return std::make_unique<EncoderIr>(folder, manifest, std::move(model));
}

}  // namespace npuc::openvino

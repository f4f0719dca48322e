#include "targets/openvino/encoder/backend.h"

#include "ir/encoder_graph.h"
#include "ir/interface.h"
#include "ir/ops.h"
#include "passes/utils/edits.h"
#include "targets/files.h"
#include "targets/openvino/emit.h"
#include "targets/openvino/encoder/artifact.h"
#include "targets/openvino/ir/format.h"
#include "targets/openvino/options.h"
#include "targets/openvino/passes/passes.h"
#include "targets/openvino/tokenizer/files.h"

namespace npuc::openvino {
namespace {

constexpr std::string_view kPipelineForm = "openvino_pipeline_form";

// The pipeline has no dense steps, and pools as its caller says. With the finished embedding in
// every token's row, each of its poolings is right.
Status GivePipelineOutput(PassContext& context) {
  Graph& graph = context.graph();
  Value* result = graph.outputs()[0];
  const bool ranks = result->name() == kScoreName;
  if (!ranks) {
    GraphBuilder builder(context.model(), graph.return_node(), "/result",
                         result->producer()->origin);
    Value* length = builder.Dimension(InputNamed(graph, kTokensName), 1, /*as_vector=*/true);
    Value* shape = builder.Add("Concat", {builder.Integers({1}), length, builder.Integers({1})},
                               {{"axis", 0}});
    result =
        builder.Add("Expand", {builder.Reshape(result, {0, 1, result->type.dim(1).size()}), shape});
    graph.SetOutputs({result});
  }
  graph.Rename(*result, OutputNameOf({.ranks = ranks}));
  context.Count();
  return OkStatus();
}

// The NPU plugin's path for texts of open length miscomputes attention with a mask of one row.
Status SquareMasks(PassContext& context) {
  std::map<const Value*, Value*> squares;
  for (Node* node : context.graph().nodes()) {
    Value* mask = As<op::ScaledAttention>(node) ? node->input(3) : nullptr;
    if (!mask || mask->type.dim(2) != Dim(1)) continue;
    Value*& square = squares[mask];
    if (!square) {
      GraphBuilder builder = BuilderAfter(*mask->producer(), context);
      Value* length =
          builder.Dimension(InputNamed(context.graph(), kTokensName), 1, /*as_vector=*/true);
      square = builder.Add(
          "Expand",
          {mask, builder.Add("Concat", {builder.Integers({1, 1}), length, length}, {{"axis", 0}})});
      context.Count();
    }
    node->SetInput(3, square);
  }
  return OkStatus();
}

const Registered kPass(
    {std::string(kPipelineForm),
     "For openvino: gives an encoder the output and the masks that GenAI's pipelines need",
     {{"output", GivePipelineOutput}, {"masks", SquareMasks}},
     Stage::kFixed});

std::string PipelineCall(const EncoderSetup& setup, int64_t length) {
  if (setup.ranks)
    return StrCat("in Python: openvino_genai.TextRerankPipeline(FOLDER, \"CPU\", max_length=",
                  length, "); npuc rank also runs on the NPU");
  std::string call = StrCat(
      "in Python: openvino_genai.TextEmbeddingPipeline(FOLDER, \"NPU\", batch_size=1, max_length=",
      length, ", pad_to_max_length=True, normalize=False");
  for (const auto& [keyword, names] :
       {std::pair<const char*, std::vector<std::string>>{"query_instruction",
                                                         {"query", setup.default_prompt}},
        {"embed_instruction", {"document", "passage", "corpus", setup.default_prompt}}}) {
    const auto name = std::ranges::find_if(
        names, [&](const std::string& each) { return setup.prompts.contains(each); });
    if (name != names.end() && !setup.prompts.at(*name).empty() && setup.frames.empty())
      absl::StrAppend(
          &call, ", ", keyword, "=",
          Json(setup.prompts.at(*name)).dump(-1, ' ', false, Json::error_handler_t::replace));
  }
  return call + ")";
}

class PipelineEncoders final : public EncoderBackend {
  std::string_view Form() const override { return "one model for the NPU, through OpenVINO GenAI"; }

  StatusOr<Contract> Wants(Source& source, const BuildOptions& options) const override {
    if (!source.encoder->pools_prompt)
      return BadInput(
          "the model leaves a prompt out of its pooling, and OpenVINO's pipeline cannot say where "
          "one ends");
    ABSL_ASSIGN_OR_RETURN(Contract contract,
                          ContractFor(source, options, /*pads=*/true, std::array{kChannelWise}));
    contract.passes.insert(contract.passes.end(), {kPipelineForm, kLowerToIr});
    contract.device = std::make_shared<IntelNpu>();
    contract.takes_scaled_attention = contract.encodes_in_fp16 = true;
    contract.needs_symmetric_blocks = contract.needs_fp16_scales = true;
    return contract;
  }

  Status Emit(const Lowered& lowered, Build& build) const override {
    const EncoderSetup& setup = *lowered.source.encoder;
    const FileSet& files = lowered.source.chat.files;
    ABSL_RETURN_IF_ERROR(AddModelIr(lowered, build));
    AddChatFiles(files, build);
    build.advice.push_back(PipelineCall(setup, lowered.contract.max_seq_len));
    if (!setup.frames.empty())
      build.advice.emplace_back(
          "the pipeline adds no chat template, so put each text in encoder.frames of "
          "manifest.json");
    return AddEncoderTokenizerIr(files, setup,
                                 InputNamed(lowered.graph(), kTokenTypesName) != nullptr, build);
  }

  std::vector<std::string> RequiredFiles(const Manifest& /*manifest*/) const override {
    return {std::string(kXmlFile), std::string(kBinFile)};
  }

  StatusOr<std::unique_ptr<Artifact>> Open(const fs::path& folder,
                                           const Manifest& manifest) const override {
    return OpenEncoderIr(folder, manifest);
  }
};

}  // namespace

const Backend& Encoders() {
  static const PipelineEncoders backend;
  return backend;
}

}  // namespace npuc::openvino

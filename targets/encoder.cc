#include "targets/encoder.h"

#include <absl/strings/str_join.h>

#include "ir/encoder_graph.h"
#include "ir/infer_types.h"
#include "ir/interface.h"
#include "passes/lower/fit_length.h"
#include "support/text.h"
#include "targets/files.h"

namespace npuc {

StatusOr<bool> EncoderArtifact::CheckStructure(const OptionValues& /*values*/,
                                               Validation& validation) const {
  const Graph& graph = *model_.graph;
  const EncoderSetup& setup = *manifest_.encoder;
  CheckResult check{"graph", StrCat(Plural(graph.nodes().size(), "operator"), ", from ",
                                    Plural(graph.inputs().size(), "input"), " to ",
                                    Plural(setup.width, "number"))};
  const auto is_fed = [](const Value* input) {
    return std::ranges::count(std::array<std::string_view, 4>{kTokensName, kMaskName,
                                                              kTokenTypesName, kPoolingMaskName},
                              input->name()) > 0;
  };
  if (!InputNamed(graph, kTokensName) || !InputNamed(graph, kMaskName) ||
      !std::ranges::all_of(graph.inputs(), is_fed))
    check.failures.push_back({"its inputs are not an encoder's"});
  if (setup.width < 1 || graph.outputs().size() != 1 ||
      graph.outputs()[0]->type.dim(-1) != Dim(setup.width))
    check.failures.push_back(
        {StrCat("its result does not have the manifest's width of ", setup.width)});
  if (manifest_.options.max_seq_len < 2 || manifest_.options.max_seq_len > 1 << 24)
    check.failures.push_back({"its max_seq_len is not valid"});
  return validation.checks.emplace_back(std::move(check)).failures.empty();
}

EncoderComparison EncoderArtifact::StartComparison() const {
  return {model_,
          [this](const Model& exact, const CompareOptions& options, Validation& validation) {
            return RestoreWeights(model_, ReadStockWeights(*model_.graph, *exact.graph), exact,
                                  manifest_, options, validation);
          }};
}

TargetSummary EncoderBackend::Summarize(const Report& report) const {
  const EncoderSetup& setup = *report.encoder;
  TargetSummary summary;
  summary.headline = {
      StrCat(setup.ranks ? "a score" : StrCat("embeddings of ", setup.width), " for up to ",
             report.max_seq_len, " tokens: ", absl::StrJoin(setup.steps, ", ")),
      StrCat(Form(), "; weights ",
             FormatBytes(report.memory.npu_weight_bytes + report.memory.cpu_weight_bytes))};
  std::vector<std::string> names;
  for (const auto& [name, prompt] : setup.prompts) {
    if (!prompt.empty())
      names.push_back(name == setup.default_prompt ? name + " (the default)" : name);
  }
  if (!names.empty())
    summary.headline.push_back("prompts, for --prompt: " + absl::StrJoin(names, ", "));
  return summary;
}

StatusOr<Contract> EncoderBackend::ContractFor(Source& source, const BuildOptions& options,
                                               bool pads, std::span<const Option> for_decoders) {
  constexpr int64_t kLongestPaddedByDefault = 512;
  for (const Option& option : for_decoders) {
    if (options.values.Has(option))
      source.warnings.push_back(StrCat(option.flag, " has no effect on ", source.encoder->kind()));
  }
  const int64_t own = source.encoder->max_tokens;
  const int64_t length = options.max_seq_len.value_or(
      std::min(own, pads ? kLongestPaddedByDefault : kLongestByDefault));
  if (length < 2) return BadInput("a sequence needs at least 2 tokens");
  if (!options.max_seq_len && length < own)
    source.warnings.push_back(StrCat("texts are cut to ", length,
                                     " tokens; the model takes a --max-seq-len of up to ", own));
  return Contract{
      .form = Contract::Form::kEncoderGraph, .passes = {kFitLength}, .max_seq_len = length};
}

std::vector<std::string> OnnxEncoderBackend::RequiredFiles(const Manifest& manifest) const {
  return {manifest.options.model_file(), manifest.options.data_file()};
}

Status OnnxEncoderBackend::EmitModel(const Lowered& lowered, Device device, Build& build) {
  const Graph& graph = lowered.graph();
  const Manifest::Options& names = build.manifest.options;
  build.CountGraph(graph);
  build.Account(graph, lowered.layers(), [device](const Node& /*node*/) { return device; });
  FileLayout data(names.data_file());
  ABSL_RETURN_IF_ERROR(AddModel(lowered.source.model(), names.model_file(), data,
                                lowered.options.data_threshold, build));
  Manifest::Partition partition{.device = std::string(Name(device)),
                                .outputs = {graph.outputs()[0]->name()},
                                .weight_bytes = data.size(),
                                .file = names.model_file()};
  for (const Value* input : graph.inputs()) partition.inputs.push_back(input->name());
  for (const Node* node : graph.nodes()) partition.nodes.push_back(build.List(*node).name);
  build.List(std::move(partition));
  Memory& memory = build.report.memory;
  (device == Device::kNpu ? memory.npu_weight_bytes : memory.cpu_weight_bytes) = data.size();
  build.files.push_back(std::move(data));
  AddChatFiles(lowered.source.chat.files, build);
  return OkStatus();
}

StatusOr<Model> OnnxEncoderArtifact::LoadModel(const fs::path& folder, const Manifest& manifest,
                                               bool has_fixed_shapes) {
  ABSL_ASSIGN_OR_RETURN(const fs::path file, ResolveInside(folder, manifest.options.model_file()));
  ABSL_ASSIGN_OR_RETURN(Model model, LoadBundledOnnx(file));
  ABSL_RETURN_IF_ERROR(Within(
      has_fixed_shapes ? OpenEncoderShapes(model, manifest.options.max_seq_len) : InferTypes(model),
      PathText(file)));
  return model;
}

EncoderComparison OnnxEncoderArtifact::StartComparison() const {
  EncoderComparison comparison = EncoderArtifact::StartComparison();
  comparison.restore = [this, restore = comparison.restore](
                           const Model& exact, const CompareOptions& options,
                           Validation& validation) -> StatusOr<std::optional<Restored>> {
    const Status loaded = Session::CheckOpens(
        folder() / PathFromText(manifest().options.model_file()), {.threads = options.threads});
    if (loaded.ok()) return restore(exact, options, validation);
    ABSL_RETURN_IF_ERROR(validation.RecordUnfinished("load", loaded));
    return std::nullopt;
  };
  return comparison;
}

}  // namespace npuc

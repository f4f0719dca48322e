#include "targets/qnn/bundle.h"

#include "ir/builder.h"
#include "ir/extract.h"
#include "ir/infer_types.h"
#include "ir/pairs.h"
#include "partitioner/layers.h"
#include "partitioner/placement.h"
#include "support/paths.h"
#include "targets/narrow_storage.h"
#include "targets/qnn/checks/integer_form.h"
#include "targets/qnn/checks/pipeline.h"
#include "targets/qnn/checks/simulator.h"
#include "targets/qnn/options.h"
#include "targets/qnn/passes/passes.h"
#include "targets/qnn/provider.h"
#include "validate/layer_comparison.h"

namespace npuc::qnn {
namespace {

StatusOr<Model> LoadTyped(const fs::path& folder, const std::string& name) {
  ABSL_ASSIGN_OR_RETURN(const fs::path file, ResolveInside(folder, name));
  ABSL_ASSIGN_OR_RETURN(Model model, LoadBundledOnnx(file));
  ABSL_RETURN_IF_ERROR(Within(InferTypes(model), name));
  return model;
}

// Cuts plain attention's causal mask to total_seq_len, which FeedsAt() sets to the caches' length.
Status OpenCausalMask(Model& model, int64_t capacity) {
  Graph& graph = *model.graph;
  const auto found = std::ranges::find(graph.initializers(), kCachePositionsName, &Value::name);
  if (found == graph.initializers().end()) return OkStatus();
  Value* all = *found;
  if (all->type.static_dims() != Ints{capacity})
    return BadInput("'", all->name(), "' is ", ToString(all->type), ", and the KV caches hold ",
                    capacity, " tokens");
  GraphBuilder builder(model, graph.nodes()[0], all->name());
  Value* length = builder.Cast(InputNamed(graph, kMaxLengthName), DType::kInt64);
  Value* leading = builder.Add("Slice", {all, builder.Integers({0}), length});
  Graph::ReplaceUses(*all, *leading);
  leading->producer()->SetInput(0, all);
  return OkStatus();
}

// Lets the model take any number of tokens, and caches of any length.
Status OpenLengths(Model& model, int64_t capacity) {
  for (Value* input : model.graph->inputs()) {
    if (input->port.role == Port::kTokens || input->name() == kLastName ||
        input->name() == kMaxLengthName)
      continue;
    const Type& type = input->type;
    const std::optional<Ints> dims = type.static_dims();
    const bool is_fixed =
        input->port.kind == StateKind::kConvolution || input->port.kind == StateKind::kRecurrent;
    if (input->port.role != Port::kState || !IsActivationType(type.dtype) ||
        (type.rank() != 4 && !is_fixed) || !dims || !Tensor::ByteSize(type.dtype, *dims)) {
      return BadInput("neither the runtime nor an earlier model gives the input '", input->name(),
                      "'");
    }
    if (is_fixed) continue;
    if (type.dim(0) != Dim(1) || type.dim(2) != Dim(capacity))
      return BadInput("'", input->name(), "' is ", ToString(type), ", and the runtime's holds ",
                      capacity, " tokens");
    input->type = type.WithDim(2, Dim::Symbol("capacity"));
  }
  for (const std::string_view name : {std::string_view(kTokensName), kLastName, kMaxLengthName}) {
    if (!InputNamed(*model.graph, name)) return BadInput("no model takes ", name);
  }
  ABSL_RETURN_IF_ERROR(OpenCausalMask(model, capacity));
  for (const Node* node : model.graph->nodes()) {
    for (Value* result : node->outputs()) {
      if (result) result->type.shape.reset();
    }
  }
  return InferTypes(model);
}

class PipelineComparison final : public LayerComparison {
 public:
  explicit PipelineComparison(const Bundle& bundle)
      : LayerComparison(bundle.model_in_floats(), *bundle.convention, bundle.manifest),
        bundle_(bundle) {
    for (const Manifest::Partition& partition : bundle.manifest.partitions) {
      if (partition.device == Name(Device::kNpu))
        on_npu_.insert(partition.nodes.begin(), partition.nodes.end());
    }
  }

  // The comparison has run the models with open lengths, and they must also load as they are.
  Status Conclude(Reference& /*reference*/, const BundleRun& /*run*/, const Trial& trial,
                  Validation& validation) override {
    for (const StageModel& each : bundle_.models) {
      const Status opens = Session::CheckOpens(bundle_.folder / PathFromText(each.stage.file()),
                                               {.threads = trial.options.threads});
      if (!opens.ok())
        return validation.RecordUnfinished("loading", Within(opens, each.stage.file()));
    }
    return bundle_.layout.has_pairs() ? CheckPairsOnPrompt(bundle_, trial, validation) : OkStatus();
  }

 private:
  bool IsInFp16(const Node& node) const override { return on_npu_.contains(node.name); }

  const Bundle& bundle_;
  std::set<std::string> on_npu_;
};

}  // namespace

StatusOr<Bundle> Bundle::Load(const fs::path& folder, const Manifest& manifest) {
  Bundle bundle;
  bundle.folder = folder;
  bundle.manifest = manifest;
  ABSL_ASSIGN_OR_RETURN(bundle.layout, Layout::Of(manifest));
  ABSL_ASSIGN_OR_RETURN(const std::string text,
                        ReadFile(folder / kGenaiConfigFile, kLargestJsonFile));
  ABSL_ASSIGN_OR_RETURN(bundle.config, Within(ParseJsonObject(text), kGenaiConfigFile));
  for (const Stage& stage : bundle.layout.Stages(manifest.options)) {
    ABSL_ASSIGN_OR_RETURN(Model model, LoadTyped(folder, stage.file()));
    bundle.models.push_back({stage, std::move(model)});
  }
  std::vector<const Model*> for_prompt;
  for (const auto& [stage, model] : bundle.models) {
    if (stage.role != Function::Role::kDecode) for_prompt.push_back(&model);
  }
  bundle.joined_ = Join(for_prompt);
  // A state may enter one model and leave another.
  for (const auto* values : {&bundle.joined_.graph->inputs(), &bundle.joined_.graph->outputs()}) {
    for (Value* value : *values) value->port = {};
  }
  AssignPorts(*bundle.joined_.graph);

  ABSL_RETURN_IF_ERROR(OpenLengths(bundle.joined_, manifest.options.max_seq_len));
  bundle.layers = AssignLayers(*bundle.joined_.graph).repeated;
  if (std::ranges::any_of(bundle.joined_.graph->nodes(),
                          [](const Node* node) { return IsHalfOfPair(*node); }))
    RemovePairs(*bundle.without_pairs_.emplace(WithWideLayers(bundle.joined_)).graph);
  bundle.convention = std::make_shared<PipelineConvention>(bundle.layout.prefill_length,
                                                           bundle.PadId().value_or(0));
  return bundle;
}

StatusOr<bool> Bundle::CheckStructure(const OptionValues& values, Validation& validation) const {
  ABSL_RETURN_IF_ERROR(FindProvider(values).status());
  const StatusOr<CheckResult> pipeline = CheckPipeline(*this);
  if (!pipeline.ok()) {
    ABSL_RETURN_IF_ERROR(validation.RecordUnfinished("pipeline", pipeline.status()));
    return false;
  }
  validation.checks.push_back(*pipeline);
  if (pipeline->failures.empty() && (layout.has_pairs() || without_pairs_)) {
    ABSL_ASSIGN_OR_RETURN(validation.checks.emplace_back(), CheckIntegerForm(*this));
  }
  AddLayersToFailures(manifest, validation);
  return validation.checks.back().failures.empty();
}

Status Bundle::Simulate(const OptionValues& values, const CompareOptions& options,
                        Validation& validation) const {
  ABSL_ASSIGN_OR_RETURN(const fs::path provider, FindProvider(values));
  if (!provider.empty()) return CheckOnSimulator(*this, provider, options, validation);
  if (layout.is_prepared)
    validation.notes.push_back(StrCat("the prepared binaries were not run; ", kProvider.flag,
                                      " runs them on the simulator"));
  return OkStatus();
}

std::unique_ptr<Comparison> Bundle::StartComparison() const {
  return std::make_unique<PipelineComparison>(*this);
}

StatusOr<Executable> Bundle::ToExecutable(LogitRows /*rows*/, int threads) const {
  return Executable{without_pairs_ ? WithWideLayers(joined_) : Clone(joined_),
                    {.threads = threads},
                    convention,
                    /*stands_for_fp16=*/true};
}

std::optional<int64_t> Bundle::PadId() const {
  const Json* id = FindMember(config, {"model", "pad_token_id"});
  return id && id->is_number_integer() ? std::optional(id->get<int64_t>()) : std::nullopt;
}

StatusOr<std::vector<CarriedState>> PipelineConvention::StartStates(const Graph& graph,
                                                                    int64_t room) const {
  return ZeroStates(graph, RoundUp(room, window_));
}

StatusOr<Arrays> PipelineConvention::FeedsFor(const Graph& graph, const Call& call) const {
  const int64_t count = std::ssize(call.tokens);
  return Arrays{
      {kTokensName,
       Array::OfInts(PortOf(graph, Port::kTokens)->type.dtype, {1, count}, call.tokens)},
      {std::string(kLastName), Array::OfInts(DType::kInt32, {1, 1}, Ints{call.past + count - 1})},
      {std::string(kMaxLengthName),
       Array::OfInts(DType::kInt32, {1}, Ints{RoundUp(call.room, window_)})}};
}

StatusOr<Schedule> PipelineConvention::CallsFor(const Graph& graph, const Prompt& prompt,
                                                int64_t room) const {
  const auto prefill = static_cast<int64_t>(prompt.prefill);
  Schedule schedule;
  for (int64_t start = 0; start < std::ssize(prompt.tokens); start += schedule.rows.back().count) {
    const int64_t total = start < prefill ? window_ : 1;
    const int64_t count = start < prefill ? std::min(total, prefill - start) : 1;
    Ints tokens(prompt.tokens.begin() + start, prompt.tokens.begin() + start + count);
    tokens.resize(total, pad_id_);
    schedule.rows.push_back({0, count, total});
    ABSL_ASSIGN_OR_RETURN(schedule.steps.feeds.emplace_back(),
                          FeedsFor(graph, {tokens, start, room}));
  }
  return schedule;
}

StatusOr<Schedule> PipelineConvention::ScheduleFor(const Graph& graph, const Prompt& prompt) const {
  ABSL_ASSIGN_OR_RETURN(Schedule schedule, CallsFor(graph, prompt, std::ssize(prompt.tokens)));
  ABSL_ASSIGN_OR_RETURN(schedule.steps.states, StartStates(graph, std::ssize(prompt.tokens)));
  return schedule;
}

}  // namespace npuc::qnn

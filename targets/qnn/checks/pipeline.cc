#include "targets/qnn/checks/pipeline.h"

#include "frontends/chat/padding.h"
#include "ir/attribute_defaults.h"
#include "ir/extract.h"
#include "partitioner/device.h"
#include "support/text.h"
#include "targets/qnn/pipeline.h"
#include "targets/qnn/tiles.h"
#include "validate/check_chat.h"

namespace npuc::qnn {
namespace {

using Failures = std::vector<Failure>;

// Bundles of earlier releases give the X2 Elite the number 87, which the provider takes too.
bool HasFormerChipNumber(const Bundle& bundle, const std::string& path) {
  const Json::json_pointer place(path);
  return bundle.layout.chip == "x2-elite" && bundle.config.contains(place) &&
         bundle.config.at(place) == "87";
}

// The file may have more keys, and may tune the provider.
void CheckConfig(const Bundle& bundle, Failures& failures) {
  Json expected = Json::object();
  DescribePipeline(bundle.models, bundle.layout, bundle.manifest.options.max_seq_len, expected);
  DescribeStates(*bundle.model().graph, expected["model"]["decoder"]);
  const std::vector<Value*>& logits = bundle.models.back().model.graph->outputs();
  if (!logits.empty()) expected["model"]["vocab_size"] = logits[0]->type.dim(-1).size();

  for (const Json& change : Json::diff(bundle.config, expected)) {
    const std::string path = change["path"];
    const bool is_tuning =
        (path.find("/htp_") != std::string::npos && !path.ends_with("/htp_arch")) ||
        path.find("/optimization.") != std::string::npos;
    const bool is_name =
        path.find("/inputs/") != std::string::npos || path.find("/outputs/") != std::string::npos;
    if (path.ends_with("/soc_model") && HasFormerChipNumber(bundle, path)) continue;
    if (is_tuning || (change["op"] == "remove" && !is_name && !path.ends_with("/op_affinity")))
      continue;
    failures.push_back({StrCat(kGenaiConfigFile, ": ", path, " must be ",
                               change.contains("value") ? change["value"].dump() : "left out")});
  }
  const Json* pipeline = FindMember(bundle.config, {"model", "decoder", "pipeline"});
  if (!pipeline || !pipeline->is_array() || pipeline->empty()) return;
  Json order = Json::array();
  Json expected_order = Json::array();
  for (const auto& entry : pipeline->at(0).items()) order.push_back(entry.key());
  for (const StageModel& each : bundle.models) expected_order.push_back(each.stage.name);
  if (order != expected_order)
    failures.push_back({StrCat(kGenaiConfigFile, " runs the models as ", order.dump(), ", not as ",
                               expected_order.dump())});
}

Status CheckPadding(const Bundle& bundle, Failures& failures) {
  const std::optional<int64_t> id = bundle.PadId();
  if (!id) return CheckFailed(kGenaiConfigFile, " has no pad_token_id");
  if (*id == kUnusedPadId) return OkStatus();
  if (!std::ranges::all_of(StatesOf(*bundle.model().graph), &State::is_cache)) {
    failures.push_back({StrCat("the pad_token_id must be ", kUnusedPadId,
                               ", by which the models keep padding out of their states")});
    return OkStatus();
  }
  const Json model = bundle.config.value("model", Json());
  SpecialTokens tokens{.ends = TokenIds(model, "eos_token_id")};
  if (const Ints ids = TokenIds(model, "bos_token_id"); !ids.empty()) tokens.begin = ids[0];
  ABSL_ASSIGN_OR_RETURN(const FileSet files, ListedFiles(bundle.folder, bundle.manifest));
  ABSL_ASSIGN_OR_RETURN(const auto use, WhyPromptsHold(*id, tokens, files));
  if (use)
    failures.push_back(
        {StrCat("the pad_token_id ", *id, " would end a prompt early, since ", *use)});
  return OkStatus();
}

void CheckForNpu(const StageModel& each, int64_t length, Failures& failures) {
  const Graph& graph = *each.model.graph;
  for (const Value* input : graph.inputs()) {
    const Type& type = input->type;
    const bool has_rows = type.rank() == 3 && !input->name().starts_with(kMaskPrefix) &&
                          !input->name().starts_with(kCopyPrefix);
    if (!type.static_dims() || (has_rows && type.dim(1) != Dim(length))) {
      failures.push_back(
          {StrCat(each.stage.file(), " takes '", input->name(), "' as ", ToString(type),
                  ", and must have a fixed shape for ", Plural(length, "token"))});
    }
  }
  for (const Node* node : graph.nodes()) {
    if (As<op::RmsNorm>(node) && node->input(0)->type.rank() > 3)
      failures.push_back(
          {"it normalizes a tensor of more than three axes, which the provider accepts and gets "
           "wrong",
           node->name});
    const auto gqa = As<op::Gqa>(node);
    if (gqa && gqa->rotates() && gqa->rotary_dim() != gqa->head_size())
      failures.push_back(
          {"it rotates a part of each head, which the provider accepts and gets wrong",
           node->name});
  }
}

bool IsSameData(const Tensor& a, const Tensor& b) {
  const std::string place = a.recipe().Describe();
  return (a.type() == b.type() && place.starts_with("file(") && place == b.recipe().Describe()) ||
         HaveSameBytes(a, b);
}

bool IsSameOperand(const Value* a, const Value* b) {
  if (!a || !b) return a == b;
  if (a->initializer() && b->initializer()) return IsSameData(*a->initializer(), *b->initializer());
  return a->name() == b->name() && !a->initializer() && !b->initializer();
}

bool IsSameAttribute(const Attribute& a, const Attribute& b) {
  const auto* first = std::get_if<Tensor>(&a.content);
  const auto* second = std::get_if<Tensor>(&b.content);
  return a.name == b.name && (first && second ? IsSameData(*first, *second)
                                              : std::holds_alternative<Graph*>(a.content) ||
                                                    IsSameScalarOrList(a.content, b.content));
}

void CheckSameNodes(const StageModel& context, const StageModel& iterator, Failures& failures) {
  const Model for_one_token = Clone(context.model);
  DropUnitFactors(*for_one_token.graph);
  const Model untiled = Clone(iterator.model);
  UntileProducts(*untiled.graph);
  std::vector<Node*> nodes = for_one_token.graph->nodes();
  std::vector<Node*> others = untiled.graph->nodes();
  nodes.push_back(for_one_token.graph->return_node());
  others.push_back(untiled.graph->return_node());
  const auto are_same = [](const Node* a, const Node* b) {
    return a->op() == b->op() && std::ranges::equal(a->inputs(), b->inputs(), IsSameOperand) &&
           std::ranges::equal(a->outputs(), b->outputs(), IsSameOperand) &&
           std::ranges::equal(a->attributes, b->attributes, IsSameAttribute);
  };
  if (const auto node = std::ranges::mismatch(nodes, others, are_same).in1; node != nodes.end())
    failures.push_back(
        {StrCat(context.stage.file(), " and ", iterator.stage.file(), " differ here"),
         (*node)->name});
}

}  // namespace

StatusOr<CheckResult> CheckPipeline(const Bundle& bundle) {
  const Layout& layout = bundle.layout;
  CheckResult result{
      "pipeline",
      StrCat(Plural(layout.parts, "part"), layout.is_prepared ? ", prepared," : "", " for the ",
             layout.chip, "; prompts run in windows of ", layout.prefill_length, ", up to ",
             bundle.manifest.options.max_seq_len, " tokens")};
  for (int part = 0; part < layout.parts; ++part) {
    const StageModel& context = bundle.models[1 + part];
    const StageModel& iterator = bundle.models[1 + layout.parts + part];
    CheckSameNodes(context, iterator, result.failures);
    CheckForNpu(context, layout.prefill_length, result.failures);
    CheckForNpu(iterator, 1, result.failures);
  }
  CheckConfig(bundle, result.failures);
  ABSL_RETURN_IF_ERROR(CheckPadding(bundle, result.failures));
  return result;
}

}  // namespace npuc::qnn

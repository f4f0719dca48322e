#include "validate/result.h"

#include "support/json.h"

namespace npuc {
namespace {

Json Encode(const Failure& failure) {
  Json json = {{"message", failure.message}};
  if (!failure.node.empty()) json["node"] = failure.node;
  if (failure.layer) json.update({{"layer", *failure.layer}, {"pass", failure.pass}});
  return json;
}

Json Encode(const LogitErrors& errors) {
  return {{"positions", errors.positions},
          {"relative_l2", errors.relative_l2},
          {"tolerance", errors.tolerance},
          {"kl_divergence", errors.kl_divergence},
          {"top1_agreement", errors.top1_agreed / std::max<double>(errors.positions, 1)}};
}

Json Encode(const EncoderErrors& errors) {
  Json json = {{"relative_l2", errors.relative_l2}, {"tolerance", errors.tolerance}};
  if (errors.cosine) json["cosine"] = *errors.cosine;
  return json;
}

Json Encode(const DeviceRun& run) {
  Json json = {{"device", run.device}, {"where", run.where}};
  for (const auto& [topic, text] : run.facts) json[topic] = text;
  if (run.texts_per_second) {
    json.update({{"load_seconds", run.load_seconds.value_or(0)},
                 {"texts_per_second", *run.texts_per_second}});
    return json;
  }
  for (const auto& [key, figure] : {std::pair{"load_seconds", run.load_seconds},
                                    {"first_token_seconds", run.first_token_seconds},
                                    {"tokens_per_second", run.tokens_per_second}})
    json[key] = figure ? Json(*figure) : Json();
  json.update({{"prompt_tokens", run.prompt_tokens}, {"errors", run.errors}});
  return json;
}

}  // namespace

Status Validation::RecordUnfinished(std::string check, const Status& status) {
  if (absl::IsUnavailable(status)) return status;
  checks.push_back({std::move(check), "", {{std::string(status.message())}}});
  return OkStatus();
}

const Failure* Validation::first_failure() const {
  const Failure* first = nullptr;
  for (const CheckResult& check : checks) {
    for (const Failure& failure : check.failures) {
      if (check.name == "operators") return &failure;
      if (!first) first = &failure;
    }
  }
  return first;
}

std::string ToString(const Failure& failure) {
  if (failure.node.empty()) return failure.message;
  const std::string maker = failure.pass.empty() ? "" : ", made by " + failure.pass;
  const std::string origin = failure.layer ? StrCat(" (layer ", *failure.layer, maker, ")") : "";
  return StrCat(failure.node, origin, ": ", failure.message);
}

std::string ToJson(const Validation& validation) {
  const Failure* first = validation.first_failure();
  Json json = {{"format_version", 1},
               {"ok", first == nullptr},
               {"first_failure", first ? Encode(*first) : Json()},
               {"checks", Json::array()}};
  for (const CheckResult& check : validation.checks) {
    Json failures = Json::array();
    for (const Failure& failure : check.failures) failures.push_back(Encode(failure));
    json["checks"].push_back({{"name", check.name},
                              {"ok", check.failures.empty()},
                              {"summary", check.summary},
                              {"failures", failures}});
  }
  if (validation.logits) json["logits"] = Encode(*validation.logits);
  if (validation.quantization)
    (json["quantization"] = Encode(*validation.quantization)).erase("tolerance");
  if (validation.results) json["results"] = Encode(*validation.results);
  if (validation.rounding) (json["quantization"] = Encode(*validation.rounding)).erase("tolerance");
  if (const std::optional<SevereLoss>& ruin = validation.severe_loss;
      ruin && !ruin->matrix.empty()) {
    json["quantization"]["ruined_by"] = {
        {"matrix", ruin->matrix}, {"node", ruin->node}, {"kl_divergence", ruin->kl_divergence}};
  }
  if (validation.device) json["device"] = Encode(*validation.device);
  json["notes"] = validation.notes;
  return DumpJson(json);
}

}  // namespace npuc

#include "targets/registry.h"

#include <absl/strings/str_join.h>

namespace npuc {

#define NPUC_TARGET(folder, function) const Target& function();
#include "targets/registry.def"
#undef NPUC_TARGET

namespace {

Json EntryOf(const Option& option, const OptionValues& values) {
  if (option.is_repeatable()) return values.Texts(option);
  if (option.kind == Option::Kind::kFlag) return values.Has(option);
  if (option.kind == Option::Kind::kInteger) return values.Integer(option).value_or(0);
  return values.Text(option);
}

}  // namespace

std::span<const Target* const> AllTargets() {
  static const std::array targets = {
#define NPUC_TARGET(folder, function) &function(),
#include "targets/registry.def"
#undef NPUC_TARGET
  };
  return targets;
}

std::vector<const TargetInfo*> AllTargetInfos() {
  std::vector<const TargetInfo*> infos;
  for (const Target* target : AllTargets()) infos.push_back(&target->info());
  return infos;
}

StatusOr<const Target*> FindTarget(std::string_view name) {
  std::vector<std::string_view> known;
  for (const Target* target : AllTargets()) {
    if (name.empty() || target->info().name == name || target->info().alias == name) return target;
    known.push_back(target->info().name);
  }
  return BadInput("unknown target '", name, "'; this npuc has ", absl::StrJoin(known, ", "));
}

StatusOr<std::unique_ptr<Artifact>> OpenArtifact(const fs::path& folder, const Manifest& manifest) {
  ABSL_ASSIGN_OR_RETURN(const Target* target, FindTarget(manifest.target));
  return target->BackendFor(manifest.encoder).Open(folder, manifest);
}

StatusOr<std::unique_ptr<Artifact>> OpenToRun(const fs::path& folder, const Manifest& manifest) {
  ABSL_ASSIGN_OR_RETURN(std::unique_ptr<Artifact> artifact, OpenArtifact(folder, manifest));
  Validation validation;
  ABSL_ASSIGN_OR_RETURN(const bool can_run, artifact->CheckStructure({}, validation));
  if (can_run) return artifact;
  return BadInput("the bundle is not well formed: ", ToString(*validation.first_failure()));
}

Status CheckOptionValues(const OptionValues& values, Option::Command command,
                         const Target* chosen) {
  for (const Target* target : AllTargets()) {
    for (const Option& option : target->info().options) {
      if ((option.commands & command) == 0) continue;
      ABSL_RETURN_IF_ERROR(values.Check(option));
      if (!chosen || target == chosen || !option.is_gate || !values.Changes(option) ||
          std::ranges::count(chosen->info().options, option.flag, &Option::flag) > 0) {
        continue;
      }
      return BadInput("--target ", chosen->info().name, " takes no ", option.flag, ", which needs ",
                      "--target ", target->info().name);
    }
  }
  return OkStatus();
}

void WarnOfForeignOptions(const OptionValues& values, const Target& chosen,
                          std::vector<std::string>& warnings) {
  std::map<std::string_view, std::vector<std::string_view>> users;
  for (const TargetInfo* target : AllTargetInfos()) {
    for (const Option& option : target->options) {
      if (values.Has(option) &&
          std::ranges::count(chosen.info().options, option.flag, &Option::flag) == 0)
        users[option.flag].push_back(target->name);
    }
  }
  for (const auto& [flag, names] : users) {
    warnings.push_back(StrCat(flag, " has no effect with --target ", chosen.info().name,
                              "; it is for --target ", absl::StrJoin(names, " or ")));
  }
}

std::vector<fs::path> InputPathsOf(const OptionValues& values) {
  std::vector<fs::path> paths;
  for (const TargetInfo* info : AllTargetInfos()) {
    for (const Option& option : info->options) {
      if (option.kind == Option::Kind::kPaths)
        std::ranges::move(values.Paths(option), std::back_inserter(paths));
    }
  }
  return paths;
}

Json ManifestEntriesOf(const OptionValues& values, const Target& chosen) {
  Json entries = Json::object();
  for (const Option& option : chosen.info().options) {
    if (!option.manifest_key.empty()) entries[option.manifest_key] = EntryOf(option, values);
  }
  return entries;
}

}  // namespace npuc

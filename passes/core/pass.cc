#include "passes/core/pass.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace npuc {
namespace {

std::vector<std::function<Pass()>>& Makers() {
  static std::vector<std::function<Pass()>> makers;
  return makers;
}

std::map<std::string, Pass, std::less<>> MakePasses() {
  std::map<std::string, Pass, std::less<>> passes;
  for (const auto& make : Makers()) {
    const Pass pass = make();
    passes.emplace(pass.name, pass);
  }
  return passes;
}

}  // namespace

const ActivationProfile* PassContext::Profile() {
  if (!compilation_.profiler) return nullptr;
  std::optional<StatusOr<ActivationProfile>>& profile = compilation_.profile;
  if (!profile) profile = compilation_.profiler(model());
  if (profile->ok()) return &**profile;
  Warn(StrCat("the model cannot be run, so it is not calibrated, and loses more: ",
              profile->status().message()));
  return nullptr;
}

void PassContext::Warn(std::string text) {
  std::vector<std::string>& warnings = compilation_.warnings;
  if (std::ranges::count(warnings, text) == 0) warnings.push_back(std::move(text));
}

PassResult PassContext::Finish() && {
  absl::flat_hash_set<const Node*> seen;
  absl::flat_hash_map<std::string_view, size_t> group_of;
  for (const auto& [node, reason] : misses_) {
    if (node->erased() || !seen.insert(node).second) continue;
    const auto [group, is_new] = group_of.try_emplace(reason, result_.missed.size());
    if (is_new) result_.missed.push_back({.reason = reason});
    result_.missed[group->second].nodes.push_back(node->name);
    result_.missed[group->second].layers.push_back(node->origin.layer);
  }
  return std::move(result_);
}

Subpass ForEachNode(std::string name, std::function<bool(Node&, PassContext&)> edit) {
  return {std::move(name), [edit = std::move(edit)](PassContext& context) {
            for (Node* node : context.graph().nodes()) {
              if (!node->erased() && edit(*node, context)) context.Count();
            }
            return OkStatus();
          }};
}

Subpass ForEach(std::string name, OpName op, std::function<bool(Node&, PassContext&)> edit) {
  return ForEachNode(std::move(name),
                     [op, edit = std::move(edit)](Node& node, PassContext& context) {
                       return node.Is(op) && edit(node, context);
                     });
}

Subpass WholeGraph(std::function<Status(PassContext&)> run) {
  return {.name = "", .run = std::move(run), .counts = false};
}

Registered::Registered(Pass pass) {
  Makers().emplace_back([pass = std::move(pass)] { return pass; });
}

Registered::Registered(Pass (*make)()) { Makers().emplace_back(make); }

const std::map<std::string, Pass, std::less<>>& RegisteredPasses() {
  static const auto passes = MakePasses();
  return passes;
}

}  // namespace npuc

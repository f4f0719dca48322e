// The driver of patterns: match, ask, check, draft, commit.
#include <absl/strings/str_join.h>

#include <algorithm>

#include "passes/matcher.h"
#include "passes/transaction.h"

namespace npuc {
namespace {

Refusal RefuseNode(const Node& node, const PatternNode& role, const Pattern& pattern,
                   const NpuSupport& support) {
  if (pattern.is_for_npu()) {
    if (Refusal refusal = support.Refuse(node)) {
      return pattern.nodes().size() == 1 ? *refusal
                                         : StrCat(role.label, " stays on the CPU: ", *refusal);
    }
  }
  for (const Attribute& attribute : node.attributes) {
    if (std::ranges::count(role.info->attributes, attribute.name) == 0) {
      return StrCat(role.label, " has the attribute ", attribute.name, ", which would be lost");
    }
  }
  return std::nullopt;
}

template <typename Visit>
void ForEachReplaced(const Pattern& pattern, const Bindings& bindings, Visit visit) {
  for (size_t i = 0; i < bindings.nodes.size(); ++i) {
    const PatternNode& role = pattern.nodes()[i];
    if (bindings.nodes[i] && role.role != PatternNode::Role::kKept) visit(*bindings.nodes[i], role);
  }
}

Refusal RefuseForKernels(const Pattern& pattern, const Bindings& bindings, PassContext& context) {
  std::vector<KernelNeed> needs;
  ForEachReplaced(pattern, bindings, [&](const Node& node, const PatternNode& /*role*/) {
    for (const KernelGroup& group : context.support().KernelsFor(node)) {
      needs.push_back({&node, group});
    }
  });
  pattern.AdjustKernels(Match(bindings, context), needs);
  std::set<std::string> missing;
  for (const KernelNeed& need : needs) {
    if (context.support().Has(need.group)) continue;
    context.RecordUnmet(need);
    missing.insert(need.group.Describe());
  }
  if (missing.empty()) return std::nullopt;
  return StrCat(context.support().has_catalog() ? "the library has no bins for "
                                                : "no kernel can have the shape of ",
                absl::StrJoin(missing, ", "));
}

Refusal TryRewrite(const Pattern& pattern, const Bindings& bindings, PassContext& context) {
  Match match(bindings, context);
  ForEachReplaced(pattern, bindings, [&](const Node& node, const PatternNode& role) {
    match.Require(RefuseNode(node, role, pattern, context.support()));
  });
  if (!match.refusal()) pattern.Check(match);
  if (!match.refusal() && pattern.is_for_npu()) {
    match.Require(RefuseForKernels(pattern, bindings, context));
  }
  if (match.refusal()) return match.refusal();

  Draft draft(context, *bindings.nodes.back());
  pattern.Build(match, draft);
  return Transaction(pattern, bindings, draft).Commit();
}

}  // namespace

Status ApplyPattern(const Pattern& pattern, PassContext& context) {
  for (Node* root : context.graph().nodes()) {
    if (root->erased()) continue;
    const std::optional<Found> found = FindMatch(pattern, *root);
    if (!found) continue;
    const Bindings& bindings = found->bindings;
    const bool is_whole = found->fault.empty();
    if (is_whole && !pattern.Applies(Match(bindings, context))) continue;

    const Refusal refusal = is_whole ? TryRewrite(pattern, bindings, context) : found->fault;
    if (!refusal) {
      context.Count();
      continue;
    }
    context.Miss(*root, *refusal);
    if (!pattern.is_for_npu()) continue;
    ForEachReplaced(pattern, bindings, [&](Node& node, const PatternNode& /*role*/) {
      node.origin.declined = StrCat(context.pass_name(), " declined: ", *refusal);
    });
  }
  return OkStatus();
}

}  // namespace npuc

// Fused -> exit -> entry -> Fused  ->  Fused -> Fused
//
// The edge keeps its name. In a hybrid bundle it is declared fp16, though it holds bf16 bits while
// the NPU runs; for the NPU alone it is bf16, and an exit can stay beside it for other readers.
#include "targets/ryzenai/passes/casts/borders.h"
#include "targets/ryzenai/passes/casts/real_edges.h"
#include "targets/ryzenai/passes/lowering.h"

namespace npuc::ryzenai {
namespace {

// A Cast beside a border becomes part of it, where the step between the two loses nothing.
bool MergeIntoBorder(Node& cast, PassContext& context) {
  if (!IsActivationType(FromType(cast)) || !IsActivationType(ToType(cast))) return false;
  // On the GPU, an exit gives fp16, which this cast does round.
  if (!NpuOf(context).decodes() && ToType(cast) == DType::kBfloat16) return false;
  Node* exit = cast.input(0)->producer();
  if (IsExit(exit) && HoldsExactly(ToType(*exit), DType::kBfloat16)) {
    Graph::Supersede(*cast.output(), *InsertCastAvx(*exit->input(0), ToType(cast), &cast, context));
    context.graph().Erase(cast);
    EraseIfUnused(*exit);
    return true;
  }
  if (!HoldsExactly(ToType(cast), FromType(cast))) return false;
  bool merged = false;
  for (const Use use : std::vector(cast.output()->uses())) {
    if (!IsEntry(use.node)) continue;
    use.node->SetInput(0, cast.input(0));
    merged = true;
  }
  if (merged) EraseIfUnused(cast);
  return merged;
}

Status RemovePairs(PassContext& context) {
  Graph& graph = context.graph();
  const bool is_hybrid = !NpuOf(context).decodes();
  const auto real_edges = is_hybrid ? FindRealEdges(graph) : std::map<const Value*, std::string>();
  std::vector<Node*> exits = graph.nodes();
  std::erase_if(exits, [](const Node* node) { return !IsExit(node); });

  for (Node* exit : exits) {
    Value& raw = *exit->input(0);
    std::vector<Use> entries = exit->output()->uses();
    std::erase_if(entries, [](const Use& use) { return !use.node->Is(kCastAvx); });
    if (const auto real = real_edges.find(&raw); real != real_edges.end()) {
      if (!entries.empty()) {
        context.Miss(*raw.producer(), StrCat("an output stays real fp16: ", real->second));
      }
      continue;
    }
    for (const Use& entry : entries) {
      Graph::ReplaceUses(*entry.node->output(), raw);
      graph.Erase(*entry.node);
      context.Count();
    }
    if (!exit->output()->uses().empty()) continue;
    Graph::Supersede(*exit->output(), raw);
    graph.Erase(*exit);
    if (is_hybrid) raw.type.dtype = DType::kFloat16;
  }
  return OkStatus();
}

const Registered kPass({"hybrid_llm_simplify_casts",
                        "Removes the casts between two fused operators",
                        {ForEach("Cast", op::Cast::kInfo.name, MergeIntoBorder),
                         {"CastAvx", RemovePairs}}});

}  // namespace
}  // namespace npuc::ryzenai

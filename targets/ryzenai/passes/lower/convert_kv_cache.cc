// The runtime allocates the caches of all layers alike. So once any attention is on the NPU, every
// cache takes GQO's element type, and attention on the CPU gets casts around it.
#include <algorithm>

#include "targets/ryzenai/passes/lowering.h"

namespace npuc::ryzenai {
namespace {

using op::Gqa;

constexpr OpName kCast = op::Cast::kInfo.name;

bool IsGqoPast(const Use& use) {
  return use.node->Is(kGqo) && (use.slot == Gqa::kPastKey || use.slot == Gqa::kPastValue);
}

class CacheConverter {
 public:
  explicit CacheConverter(PassContext& context)
      : context_(context), graph_(context.graph()), dtype_(NpuOf(context).cache_dtype()) {}

  void Convert(Node& attention) {
    const bool is_fused = attention.Is(kGqo);
    const int64_t head_size = Gqa(attention).head_size();
    const int64_t kv_heads = Gqa(attention).kv_num_heads();
    for (const int half : {0, 1}) {
      const int past = Gqa::kPastKey + half;
      Value* present = attention.output((is_fused ? 0 : Gqa::kPresentKey) + half);
      if (!attention.input(past) || !present || !IsActivationType(present->type.dtype)) continue;
      // The runtime reads the head size from the cache's shape, which may have had a symbol.
      if (head_size > 0) {
        SetHeads(*attention.input(past), kv_heads, head_size);
        SetHeads(*present, kv_heads, head_size);
      }
      ConvertPast(attention, past);
      ConvertPresent(is_fused ? ExitOf(*present) : *present);
    }
  }

 private:
  // GQO's outputs are bf16, and are read through a CastAvx.
  static Value& ExitOf(const Value& raw) { return *raw.uses().front().node->output(); }

  static void SetHeads(Value& value, int64_t count, int64_t size) {
    if (value.kind() == Value::Kind::kConstant) return;
    value.type = value.type.FilledFrom({DType::kUnknown, Shape{{}, count, {}, size}});
    for (const Use& use : value.uses()) {
      if (use.node->Is(kCastAvx)) SetHeads(*use.node->output(), count, size);
    }
  }

  void ConvertPast(Node& attention, int slot) {
    Value& past = *attention.input(slot);
    const DType given = past.type.dtype;
    if (given == dtype_) return;
    if (past.kind() != Value::Kind::kInput || past.initializer()) {
      if (attention.Is(kGqo)) {
        attention.SetInput(slot, InsertCast(kCast, past, dtype_, &attention, context_));
      }
      return;
    }
    std::vector<Use> others = past.uses();
    std::erase_if(others, IsGqoPast);
    past.type.dtype = dtype_;
    Changed(given);
    if (others.empty()) return;
    Node* first = &attention;
    for (const Use& use : others) {
      if (Node* reader = use.node->AncestorIn(graph_); reader->IsBefore(*first)) first = reader;
    }
    Value* restored = InsertCast(kCast, past, given, first, context_);
    for (const Use& use : others) use.node->SetInput(use.slot, restored);
  }

  void ConvertPresent(Value& present) {
    if (present.type.dtype == dtype_ || !present.IsGraphOutput()) return;
    Node& producer = *present.producer();
    const bool is_exit = producer.Is(kCastAvx);
    Value* stored = is_exit ? InsertCastAvx(*producer.input(0), dtype_, producer.next(), context_)
                            : InsertCast(kCast, present, dtype_, producer.next(), context_);
    std::vector<Use> inner = present.uses();
    std::erase_if(inner, [&](const Use& use) { return use.node == graph_.return_node(); });
    Graph::Supersede(present, *stored);
    for (const Use& use : inner) use.node->SetInput(use.slot, &present);
    Changed(present.type.dtype);
    EraseIfUnused(producer);
  }

  void Changed(DType from) {
    context_.Count();
    context_.Remark(
        StrCat("the KV cache is ", Name(dtype_), ", where the source's is ", Name(from)));
  }

  PassContext& context_;
  Graph& graph_;
  DType dtype_;
};

Status ConvertCaches(PassContext& context) {
  const std::vector<Node*> nodes = context.graph().nodes();
  if (std::ranges::none_of(nodes, [](const Node* node) { return node->Is(kGqo); })) {
    return OkStatus();
  }
  CacheConverter converter(context);
  for (Node* node : nodes) {
    if (node->Is(kGqo) || node->Is(Gqa::kInfo.name)) converter.Convert(*node);
  }
  return OkStatus();
}

const Registered kPass(
    {"convert_kv_cache",
     "Gives every layer's KV cache the NPU's element type and a static head size",
     {{"", ConvertCaches}}});

}  // namespace
}  // namespace npuc::ryzenai

// Removes casts that cannot change a value. A round trip through a narrower type rounds, and stays.
#include "passes/casts/borders.h"
#include "passes/edits.h"

namespace npuc {
namespace {

bool Bypass(Node& cast, Value& equal, PassContext& context) {
  if (!Graph::Forward(*cast.output(), equal)) {
    context.Miss(cast, "it gives a graph output its name");
    return false;
  }
  context.graph().Erase(cast);
  return true;
}

// The cast of the same kind that feeds `cast`, or null.
Node* InnerCast(const Node& cast) {
  Node* inner = cast.input(0)->producer();
  return inner && inner->Is(cast.op()) ? inner : nullptr;
}

bool IsExact(const Node& cast) { return HoldsExactly(ToType(cast), FromType(cast)); }

// Cast(x, x's type) = x
bool RemoveSameType(Node& cast, PassContext& context) {
  return FromType(cast) != DType::kUnknown && FromType(cast) == ToType(cast) &&
         Bypass(cast, *cast.input(0), context);
}

// Cast(Widen(x), x's type) = x
bool RemoveRoundTrip(Node& cast, PassContext& context) {
  Node* inner = InnerCast(cast);
  if (!inner || FromType(*inner) == DType::kUnknown || FromType(*inner) != ToType(cast)) {
    return false;
  }
  if (!IsExact(*inner)) {
    // The compiler's own casts are not what the user would expect to go.
    if (cast.origin.source_nodes.empty()) return false;
    context.Miss(cast, StrCat(Name(FromType(*inner)), " -> ", Name(ToType(*inner)), " -> ",
                              Name(ToType(cast)), " loses precision, so it is no identity"));
    return false;
  }
  if (!Bypass(cast, *inner->input(0), context)) return false;
  EraseIfUnused(*inner);
  return true;
}

// Cast(Widen(x), t) = Cast(x, t)
bool ShortenChain(Node& cast, PassContext& /*context*/) {
  Node* inner = InnerCast(cast);
  if (!inner || !IsExact(*inner) || ToType(cast) == DType::kString) return false;
  cast.SetInput(0, inner->input(0));
  EraseIfUnused(*inner);
  return true;
}

constexpr OpName kCast = op::Cast::kInfo.name;

const Registered kPass({"simplify_casts",
                        "Removes casts that cannot change a value",
                        {ForEach("Cast_same_type", kCast, RemoveSameType),
                         ForEach("Cast_round_trip", kCast, RemoveRoundTrip),
                         ForEach("Cast_chain", kCast, ShortenChain),
                         ForEach("CastAvx_same_type", ryzenai::kCastAvx, RemoveSameType),
                         ForEach("CastAvx_round_trip", ryzenai::kCastAvx, RemoveRoundTrip),
                         ForEach("CastAvx_chain", ryzenai::kCastAvx, ShortenChain)}});

}  // namespace
}  // namespace npuc

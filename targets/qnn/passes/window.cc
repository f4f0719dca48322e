#include "targets/qnn/passes/window.h"

#include "ir/interface.h"
#include "targets/qnn/layout.h"

namespace npuc::qnn {

WindowMasks::WindowMasks(PassContext& context)
    : builder_(context.model(), context.graph().nodes()[0], "/window", {0, context.pass_name()}),
      tokens_(PortOf(context.graph(), Port::kTokens)),
      length_(builder_.Dimension(tokens_, 1)) {
  columns_ = CountTo(length_);
  rows_ = builder_.Reshape(columns_, {1, 1, -1, 1});
}

Value* WindowMasks::Mask(std::string_view name, absl::FunctionRef<Value*()> condition,
                         DType dtype) {
  Value*& mask = masks_[std::string(name)];
  if (mask) return mask;
  mask = builder_.Cast(condition(), dtype);
  Graph& graph = *mask->graph();
  graph.Rename(*mask, graph.UniqueValueName(StrCat(kMaskPrefix, name)));
  return mask;
}

Value* WindowMasks::CountTo(Value* end) {
  return builder_.Add("Range", {builder_.Integer(0), end, builder_.Integer(1)});
}

// The runtime pads with the bundle's pad id, which is negative.
Value* WindowMasks::IsReal() {
  return builder_.Add("GreaterOrEqual",
                      {builder_.Cast(tokens_, DType::kInt64), builder_.Integer(0)});
}

Value* WindowMasks::Compare(const char* comparison) {
  return builder_.Add(comparison, {columns_, rows_});
}

Value* WindowMasks::Real() {
  return Mask("real", [&] { return builder_.Reshape(IsReal(), {1, 1, -1, 1}); });
}

Value* WindowMasks::History(int64_t kept, DType dtype) {
  const auto is_picked = [&] {
    Value* count = builder_.Add("ReduceSum", {builder_.Cast(IsReal(), DType::kInt64)});
    Value* places = builder_.Add("Add", {count, CountTo(builder_.Integer(kept))});
    return builder_.Add("Equal", {builder_.Reshape(places, {1, kept, 1}),
                                  CountTo(builder_.Add("Add", {length_, builder_.Integer(kept)}))});
  };
  return Mask(StrCat("history_", kept, "_", Name(dtype)), is_picked, dtype);
}

Value* WindowMasks::Lower() {
  return Mask(StrCat("lower", kUnitSuffix), [&] { return Compare("LessOrEqual"); });
}

Value* WindowMasks::StrictlyLower() {
  return Mask("strictly_lower", [&] { return Compare("Less"); });
}

Value* WindowMasks::StrictlyUpper() {
  return Mask("strictly_upper", [&] { return Compare("Greater"); });
}

Value* WindowMasks::Identity() {
  return Mask("identity", [&] { return Compare("Equal"); });
}

Value* WindowMasks::Corners(int64_t half) {
  return Mask(StrCat("corners_", half), [&] {
    const auto compare_blocks = [&](const char* comparison, int64_t size) {
      Value* divisor = builder_.Integer(size);
      return builder_.Add(comparison, {builder_.Add("Div", {columns_, divisor}),
                                       builder_.Add("Div", {rows_, divisor})});
    };
    return builder_.Add("And", {compare_blocks("Equal", 2 * half), compare_blocks("Less", half)});
  });
}

}  // namespace npuc::qnn

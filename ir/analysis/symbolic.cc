#include "ir/analysis/symbolic.h"

#include <algorithm>
#include <deque>

namespace npuc {
namespace {

using Operation = Size (Polynomial::*)(const Polynomial&) const;

Size Apply(Operation operation, const Size& a, const Size& b) {
  return a && b ? ((*a).*operation)(*b) : std::nullopt;
}

Size Product(std::span<const Size> sizes) {
  Size product = 1;
  for (const Size& size : sizes) product = Apply(&Polynomial::Times, product, size);
  return product;
}

Size IfNeverNegative(const Size& size) {
  return size && size->is_never_negative() ? size : std::nullopt;
}

const std::optional<Sizes>& ElementsOf(SymbolicOperands operands, size_t slot) {
  static const std::optional<Sizes> none;
  return slot < operands.size() ? operands[slot].elements : none;
}

// The size that a Reshape infers for its -1.
Size Remainder(Sizes from, const Sizes& to) {
  Sizes unmatched;
  for (const Size& size : to) {
    const auto same = size ? std::ranges::find(from, size) : from.end();
    if (same != from.end()) {
      from.erase(same);
    } else if (size != Size(-1)) {
      unmatched.push_back(size);
    }
  }
  return Apply(&Polynomial::DividedBy, Product(from), Product(unmatched));
}

Sizes ReshapeShape(const Node& node, const std::optional<Sizes>& from, Sizes to) {
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (to[axis] == Size(0) && node.attributes.Int("allowzero") == 0) {
      to[axis] = from && axis < from->size() ? (*from)[axis] : std::nullopt;
    } else if (to[axis] != Size(-1)) {
      to[axis] = IfNeverNegative(to[axis]);
    }
  }
  std::ranges::replace(to, Size(-1), from ? Remainder(*from, to) : std::nullopt);
  return to;
}

Sizes ExpandShape(Sizes a, Sizes b) {
  if (a.size() < b.size()) std::swap(a, b);
  b.insert(b.begin(), a.size() - b.size(), 1);
  const auto is_fixed = [](const Size& size) { return size && size->constant() > 1; };
  for (size_t axis = 0; axis < a.size(); ++axis) {
    if (a[axis] == Size(1) || is_fixed(b[axis])) {
      a[axis] = b[axis];
    } else if (b[axis] != Size(1) && a[axis] != b[axis] && !is_fixed(a[axis])) {
      a[axis] = std::nullopt;
    }
  }
  return a;
}

std::optional<Sizes> ConcatShape(const Node& node, SymbolicOperands operands) {
  const size_t rank = operands[0].shape->size();
  const int axis = NormalizedAxis(node.attributes.Int("axis"), static_cast<int>(rank));
  if (axis < 0) return std::nullopt;
  Sizes shape(rank);
  shape[axis] = 0;
  for (const SymbolicOperand& part : operands) {
    if (!part.shape || part.shape->size() != rank) return std::nullopt;
    shape[axis] = Apply(&Polynomial::Plus, shape[axis], (*part.shape)[axis]);
  }
  return shape;
}

// A sliced axis has a known size only if the slice covers all of it.
std::optional<Sizes> SliceShape(const Node& node, SymbolicOperands operands) {
  const auto& starts = ElementsOf(operands, 1);
  const auto& ends = ElementsOf(operands, 2);
  const auto& steps = ElementsOf(operands, 4);
  const auto axes = ElementsOf(operands, 3) ? ConstantsOf(*ElementsOf(operands, 3)) : std::nullopt;
  if (!axes) return std::nullopt;
  const auto at = [](const std::optional<Sizes>& sizes, size_t i) {
    return sizes && i < sizes->size() ? (*sizes)[i] : std::nullopt;
  };
  Sizes shape = *operands[0].shape;
  for (size_t i = 0; i < axes->size(); ++i) {
    const int axis = NormalizedAxis((*axes)[i], static_cast<int>(shape.size()));
    if (axis < 0) return std::nullopt;
    const Size end = at(ends, i);
    const bool is_whole = at(starts, i) == Size(0) && (!node.input(4) || at(steps, i) == Size(1)) &&
                          end && (end == shape[axis] || end->constant() >= INT32_MAX);
    if (!is_whole) shape[axis] = std::nullopt;
  }
  return shape;
}

std::optional<Sizes> RangeShape(SymbolicOperands operands) {
  const auto scalar = [&](size_t slot) {
    const auto& elements = ElementsOf(operands, slot);
    return elements && elements->size() == 1 ? elements->front() : std::nullopt;
  };
  if (scalar(2) != Size(1)) return std::nullopt;
  return Sizes{IfNeverNegative(Apply(&Polynomial::Minus, scalar(1), scalar(0)))};
}

Size Combine(const Node& node, const Size& a, const Size& b) {
  if (node.op_type == "Add") return Apply(&Polynomial::Plus, a, b);
  if (node.op_type == "Mul") return Apply(&Polynomial::Times, a, b);
  if (node.op_type == "Div") return Apply(&Polynomial::DividedBy, a, b);
  Size difference = Apply(&Polynomial::Minus, a, b);
  if (node.op_type == "Sub" || !difference) return difference;
  if (difference == Size(0)) return 1;
  const auto exceeds = [](const Size& first, const Size& second) {
    return IfNeverNegative(Apply(&Polynomial::Minus, Apply(&Polynomial::Minus, first, second), 1));
  };
  return exceeds(a, b) || exceeds(b, a) ? Size(0) : std::nullopt;
}

std::optional<Sizes> Combined(const Node& node, SymbolicOperands operands, int64_t count) {
  const auto& a = ElementsOf(operands, 0);
  const auto& b = ElementsOf(operands, 1);
  if (!a || !b || a->empty() || b->empty()) return std::nullopt;
  Sizes result;
  for (int64_t i = 0; i < count; ++i)
    result.push_back(Combine(node, (*a)[i % a->size()], (*b)[i % b->size()]));
  return result;
}

// Lets the interpreter move numbers that stand for the sizes.
std::optional<Sizes> Moved(const Node& node, SymbolicOperands operands, const Ints& dims) {
  Sizes pool;
  std::deque<Dense> stand_ins;
  Evaluation evaluation{node, {}, DType::kInt64, dims};
  for (int slot = 0; slot < std::ssize(operands); ++slot) {
    evaluation.inputs.emplace_back();
    if (!node.input(slot)) continue;
    const auto& [shape, elements] = operands[slot];
    if (!elements) return std::nullopt;
    Dense& dense = stand_ins.emplace_back(DType::kInt64, *ConstantsOf(*shape));
    evaluation.inputs.back() = &dense;
    if (node.op_type == "Concat" || (node.op_type == "Where") == (slot > 0)) {
      for (const Size& size : *elements) {
        dense.values.push_back(static_cast<double>(pool.size()));
        pool.push_back(size);
      }
    } else if (const std::optional<Ints> constants = ConstantsOf(*elements)) {
      dense.values.assign(constants->begin(), constants->end());
    } else {
      return std::nullopt;
    }
  }
  const std::optional<Dense> moved = Evaluate(evaluation);
  if (!moved) return std::nullopt;
  Sizes result;
  for (const int64_t index : moved->integers()) result.push_back(pool[index]);
  return result;
}

bool Moves(const Node& node) {
  return node.IsAnyOf({"Gather", "Slice", "Concat", "Squeeze", "Unsqueeze", "Reshape", "Expand",
                       "Where", "Identity"});
}

bool Combines(const Node& node) { return node.IsAnyOf({"Add", "Sub", "Mul", "Div", "Equal"}); }

}  // namespace

std::optional<Ints> ConstantsOf(const Sizes& sizes) {
  Ints constants;
  for (const Size& size : sizes) {
    if (!size || !size->constant()) return std::nullopt;
    constants.push_back(*size->constant());
  }
  return constants;
}

bool HasSymbolicRules(const Node& node) {
  return node.input(0) &&
         (Moves(node) || Combines(node) ||
          node.IsAnyOf({"Shape", "Size", "Cast", "ConstantOfShape", "Range", "Flatten"}));
}

std::optional<Sizes> SymbolicShape(const Node& node, SymbolicOperands operands) {
  const std::string& type = node.op_type;
  const std::optional<Sizes>& shape = operands[0].shape;
  const std::optional<Sizes>& target = ElementsOf(operands, 1);
  if (type == "ConstantOfShape") return operands[0].elements;
  if (type == "Range") return RangeShape(operands);
  if (type == "Reshape" && target) return ReshapeShape(node, shape, *target);
  if (!shape) return std::nullopt;
  if (type == "Expand" && target) return ExpandShape(*shape, *target);
  if (type == "Concat") return ConcatShape(node, operands);
  if (type == "Slice") return SliceShape(node, operands);
  const int64_t axis = node.attributes.Int("axis", 1);
  if (type == "Flatten" && axis >= 0 && axis <= std::ssize(*shape)) {
    return Sizes{Product(std::span(*shape).first(axis)), Product(std::span(*shape).subspan(axis))};
  }
  return std::nullopt;
}

std::optional<Sizes> SymbolicElements(const Node& node, SymbolicOperands operands,
                                      const Ints& dims) {
  if (Moves(node)) return Moved(node, operands, dims);
  if (Combines(node)) return Combined(node, operands, ElementCount(dims));
  if (node.op_type == "Cast") {
    const DType to = DTypeFromOnnx(node.attributes.Int("to"));
    // A size fits 32 bits, but a constant beside it need not.
    const auto fits = [](const Size& size) {
      return !size || !size->constant() ||
             RoundedTo(DType::kInt32, static_cast<double>(*size->constant()));
    };
    const auto& elements = operands[0].elements;
    const bool is_kept =
        elements &&
        (to == DType::kInt64 || (to == DType::kInt32 && std::ranges::all_of(*elements, fits)));
    return is_kept ? elements : std::nullopt;
  }
  const std::optional<Sizes>& shape = operands[0].shape;
  if (node.op_type == "Size" && shape) return Sizes{Product(*shape)};
  if (node.op_type != "Shape" || !shape) return std::nullopt;
  const auto bound = [rank = std::ssize(*shape)](int64_t index) {
    return std::clamp<int64_t>(index < 0 ? index + rank : index, 0, rank);
  };
  const int64_t start = bound(node.attributes.Int("start"));
  const int64_t end = std::max(start, bound(node.attributes.Int("end", INT32_MAX)));
  return Sizes(shape->begin() + start, shape->begin() + end);
}

}  // namespace npuc

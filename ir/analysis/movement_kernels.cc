#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "ir/analysis/evaluate.h"
#include "ir/ops.h"

namespace npuc {
namespace {

// `index` counted from the front, or -1 if it is out of range.
int64_t Wrapped(int64_t index, int64_t size) {
  return index < -size || index >= size ? -1 : index < 0 ? index + size : index;
}

void AppendRun(const Dense& from, int64_t start, int64_t count, std::vector<double>& to) {
  to.insert(to.end(), from.values.begin() + start, from.values.begin() + start + count);
}

Elements Same(const Evaluation& e) { return e.inputs[0]->values; }

Elements Expand(const Evaluation& e) { return e.inputs[0]->BroadcastTo(e.dims); }

Elements Transpose(const Evaluation& e) {
  const Dense& x = *e.inputs[0];
  const Ints own = RowMajorStrides(x.dims);
  Ints strides;
  Ints shape;
  for (const int64_t axis : op::Transpose(e.node).permutation(x.rank())) {
    strides.push_back(own[axis]);
    shape.push_back(x.dims[axis]);
  }
  return shape == e.dims ? Elements(x.Strided(0, strides, shape)) : std::nullopt;
}

Elements Tile(const Evaluation& e) {
  const Dense& x = *e.inputs[0];
  if (x.dims.size() != e.dims.size() || x.values.empty()) return std::nullopt;
  const Ints own = RowMajorStrides(x.dims);
  Ints strides;
  Ints shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    strides.insert(strides.end(), {0, own[axis]});
    shape.insert(shape.end(), {e.dims[axis] / x.dims[axis], x.dims[axis]});
  }
  return x.Strided(0, strides, shape);
}

// The window of the input that has the result's shape.
Elements Window(const Evaluation& e, const Ints& starts, const Ints& steps) {
  const Dense& x = *e.inputs[0];
  if (x.dims.size() != e.dims.size()) return std::nullopt;
  if (ElementCount(e.dims) == 0) return std::vector<double>();
  Ints strides = RowMajorStrides(x.dims);
  int64_t start = 0;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t step = std::clamp(steps[axis], -x.dims[axis], x.dims[axis]);
    const int64_t last = starts[axis] + (e.dims[axis] - 1) * step;
    if (std::min(starts[axis], last) < 0 || std::max(starts[axis], last) >= x.dims[axis]) {
      return std::nullopt;
    }
    start += starts[axis] * strides[axis];
    strides[axis] *= step;
  }
  return x.Strided(start, strides, e.dims);
}

Elements Slice(const Evaluation& e) {
  const Dense& x = *e.inputs[0];
  const Ints given = e.integers(1, "starts");
  const Ints axes = e.integers(3, "axes");
  const Ints given_steps = e.integers(4, "steps");
  Ints starts(x.rank());
  Ints steps(x.rank(), 1);
  for (int64_t i = 0; i < std::ssize(given); ++i) {
    const int axis = NormalizedAxis(i < std::ssize(axes) ? axes[i] : i, x.rank());
    if (axis < 0) return std::nullopt;
    const int64_t size = x.dims[axis];
    starts[axis] =
        std::max<int64_t>(given[i] < 0 ? given[i] + size : std::min(given[i], size - 1), 0);
    if (i < std::ssize(given_steps)) steps[axis] = given_steps[i];
  }
  return Window(e, starts, steps);
}

Elements Split(const Evaluation& e) {
  if (e.axis(0) < 0) return std::nullopt;
  Ints starts(e.inputs[0]->rank());
  starts[e.axis(0)] = e.offset;
  return Window(e, starts, Ints(starts.size(), 1));
}

Elements Concat(const Evaluation& e) {
  if (e.axis(0) < 0 || std::ranges::count(e.inputs, nullptr) > 0) return std::nullopt;
  const int64_t outer = ElementCount(std::span(e.inputs[0]->dims).first(e.axis(0)));
  std::vector<double> result;
  for (int64_t i = 0; i < outer; ++i) {
    for (const Dense* part : e.inputs) {
      const int64_t run = std::ssize(part->values) / outer;
      AppendRun(*part, i * run, run, result);
    }
  }
  return result;
}

Elements Gather(const Evaluation& e) {
  const Dense& x = *e.inputs[0];
  const int axis = e.axis(0);
  if (axis < 0) return std::nullopt;
  const int64_t run = RowMajorStrides(x.dims)[axis];
  const Ints indices = e.inputs[1]->integers();
  std::vector<double> result;
  for (int64_t i = 0; i < ElementCount(std::span(x.dims).first(axis)); ++i) {
    for (const int64_t index : indices) {
      if (Wrapped(index, x.dims[axis]) < 0) return std::nullopt;
      AppendRun(x, (i * x.dims[axis] + Wrapped(index, x.dims[axis])) * run, run, result);
    }
  }
  return result;
}

// The parts of `x` that the last axis of `indices` points at.
struct Runs {
  Ints starts;
  int64_t length;
};

std::optional<Runs> PointedAt(const Dense& x, const Dense& indices) {
  const int64_t depth = indices.dims.empty() ? 0 : indices.dims.back();
  if (depth < 1 || depth > x.rank()) return std::nullopt;
  const Ints strides = RowMajorStrides(x.dims);
  const Ints flat = indices.integers();
  Runs runs{Ints(flat.size() / depth), strides[depth - 1]};
  for (int64_t i = 0; i < std::ssize(flat); ++i) {
    const int64_t index = Wrapped(flat[i], x.dims[i % depth]);
    if (index < 0) return std::nullopt;
    runs.starts[i / depth] += index * strides[i % depth];
  }
  return runs;
}

Elements GatherNd(const Evaluation& e) {
  const std::optional<Runs> runs = PointedAt(*e.inputs[0], *e.inputs[1]);
  if (!runs || e.node.attributes.Int("batch_dims") != 0) return std::nullopt;
  std::vector<double> result;
  for (const int64_t start : runs->starts) AppendRun(*e.inputs[0], start, runs->length, result);
  return result;
}

Elements ScatterNd(const Evaluation& e) {
  const std::optional<Runs> runs = PointedAt(*e.inputs[0], *e.inputs[1]);
  const std::vector<double>& updates = e.inputs[2]->values;
  if (!runs || e.node.attributes.String("reduction", "none") != "none" ||
      runs->starts.size() * runs->length != updates.size()) {
    return std::nullopt;
  }
  std::vector<double> result = e.inputs[0]->values;
  for (int64_t i = 0; i < std::ssize(runs->starts); ++i) {
    std::copy_n(updates.begin() + i * runs->length, runs->length, result.begin() + runs->starts[i]);
  }
  return result;
}

Elements Pad(const Evaluation& e) {
  const Dense& x = *e.inputs[0];
  const Ints pads = e.integers(1, "pads");
  if (e.input(3) || e.node.attributes.String("mode", "constant") != "constant" ||
      pads.size() != 2 * x.dims.size() || x.dims.size() != e.dims.size()) {
    return std::nullopt;
  }
  const bool has_value = e.input(2) && !e.input(2)->values.empty();
  std::vector<double> result(ElementCount(e.dims),
                             has_value ? e.input(2)->values[0] : e.node.attributes.Float("value"));
  const Ints from = RowMajorStrides(x.dims);
  const Ints to = RowMajorStrides(e.dims);
  for (int64_t i = 0; i < std::ssize(x.values); ++i) {
    int64_t place = 0;
    for (int axis = 0; axis < x.rank() && place >= 0; ++axis) {
      const int64_t index = i / from[axis] % x.dims[axis] + pads[axis];
      place = index >= 0 && index < e.dims[axis] ? place + index * to[axis] : -1;
    }
    if (place >= 0) result[place] = x.values[i];
  }
  return result;
}

Elements Where(const Evaluation& e) {
  const Elements condition = e.inputs[0]->BroadcastTo(e.dims);
  const Elements chosen = e.inputs[1]->BroadcastTo(e.dims);
  Elements result = e.inputs[2]->BroadcastTo(e.dims);
  if (!condition || !chosen || !result) return std::nullopt;
  for (size_t i = 0; i < result->size(); ++i) {
    if ((*condition)[i] != 0) (*result)[i] = (*chosen)[i];
  }
  return result;
}

}  // namespace

Kernel FindMovementKernel(const Node& node) {
  static const absl::flat_hash_map<std::string_view, Kernel> kernels = {
      {"Identity", Same},       {"Reshape", Same},        {"Flatten", Same},
      {"Squeeze", Same},        {"Unsqueeze", Same},      {"Expand", Expand},
      {"Transpose", Transpose}, {"Tile", Tile},           {"Slice", Slice},
      {"Split", Split},         {"Concat", Concat},       {"Gather", Gather},
      {"GatherND", GatherNd},   {"ScatterND", ScatterNd}, {"Pad", Pad},
      {"Where", Where},
  };
  const auto found = node.domain.empty() ? kernels.find(node.op_type) : kernels.end();
  return found == kernels.end() ? nullptr : found->second;
}

}  // namespace npuc

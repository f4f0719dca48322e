#include "targets/openvino/tokenizer/matcher.h"

#include <algorithm>

#include "support/json.h"
#include "targets/openvino/ir/format.h"

namespace npuc::openvino::match {
namespace {

// Reads a scalar or a vector.
template <typename Container>
Status ReadConstant(const Value& value, DType dtype, Container& elements) {
  const Tensor* data = value.initializer();
  if (!data || data->dtype() != dtype || data->dims().size() > 1 ||
      data->byte_size() > kLargestJsonFile)
    return BadInput("'", value.name(), "' is no constant of ", Name(dtype));
  elements.resize(data->element_count());
  return data->Read(0, WritableBytes(elements));
}

Status ReadTable(Values values, StringTable& table) {
  std::vector<int32_t> begins;
  std::vector<int32_t> ends;
  std::string bytes;
  ABSL_RETURN_IF_ERROR(ReadConstant(*values[0], DType::kInt32, begins));
  ABSL_RETURN_IF_ERROR(ReadConstant(*values[1], DType::kInt32, ends));
  ABSL_RETURN_IF_ERROR(ReadConstant(*values[2], DType::kUint8, bytes));
  const auto damaged = [&] {
    return BadInput("the table of strings '", values[2]->name(), "' is damaged");
  };
  if (begins.size() != ends.size()) return damaged();
  table = {};
  for (size_t i = 0; i < begins.size(); ++i) {
    if (begins[i] < 0 || begins[i] > ends[i] || ends[i] > std::ssize(bytes) ||
        table.bytes().size() > kLargestJsonFile)
      return damaged();
    table.Add(std::string_view(bytes).substr(begins[i], ends[i] - begins[i]));
  }
  return OkStatus();
}

}  // namespace

Status Match(Values values, std::span<const Operands> patterns) {
  for (const Operands& pattern : patterns) {
    if (pattern.count > values.size()) return BadInput("it has too few inputs");
    ABSL_RETURN_IF_ERROR(pattern.test(values.first(pattern.count)));
    values = values.subspan(pattern.count);
  }
  return values.empty() ? OkStatus() : BadInput("it has too many inputs");
}

Status MatchInputs(const Node& layer, const std::vector<Operands>& inputs) {
  return Within(Match(layer.inputs(), inputs), layer.op_type);
}

Operands Layer(std::string_view type, std::vector<Operands> inputs, size_t count, int first) {
  return {count, [=, inputs = std::move(inputs)](Values values) {
            const Node* layer = ProducerIf(values[0], type);
            for (int i = 0; i < std::ssize(values); ++i) {
              if (!layer || values[i] != layer->output(first + i))
                return BadInput("'", values[i]->name(), "' is not result ", first + i, " of a ",
                                type);
            }
            return MatchInputs(*layer, inputs);
          }};
}

Operands LayerWith(std::string_view type, std::string key, std::string value,
                   std::vector<Operands> inputs) {
  return {1,
          [type, key = std::move(key), value = std::move(value),
           layer = Layer(type, std::move(inputs))](Values values) -> Status {
            ABSL_RETURN_IF_ERROR(layer.test(values));
            if (values[0]->producer()->attributes.String(key) == value) return OkStatus();
            return BadInput(type, ": its ", key, " is not ", value);
          }};
}

Operands Same(std::vector<Value*> values) {
  const size_t count = values.size();
  return {count, [expected = std::move(values)](Values actual) {
            const auto [wrong, right] = std::ranges::mismatch(actual, expected);
            if (wrong == actual.end()) return OkStatus();
            return BadInput("it reads '", (*wrong)->name(), "' in place of '", (*right)->name(),
                            "'");
          }};
}

Operands Any(std::vector<Value*>& values, size_t count) {
  return {count, [&values](Values actual) {
            values.assign(actual.begin(), actual.end());
            return OkStatus();
          }};
}

Operands Integer(DType dtype, int64_t value, Tensor::Dims dims) {
  return {1, [=, dims = std::move(dims)](Values values) {
            const Tensor* data = values[0]->initializer();
            if (data && data->dtype() == dtype && data->dims() == dims &&
                data->SmallInts() == Ints{value})
              return OkStatus();
            return BadInput("'", values[0]->name(), "' is not the ", Name(dtype), " ", value);
          }};
}

Operands Text(std::string_view text) {
  return {1, [text](Values values) -> Status {
            std::string actual;
            ABSL_RETURN_IF_ERROR(ReadConstant(*values[0], DType::kUint8, actual));
            return actual == text ? OkStatus()
                                  : BadInput("'", values[0]->name(), "' is not '", text, "'");
          }};
}

Operands AnyInt32s(std::vector<int32_t>& values) {
  return {1, [&values](Values slots) { return ReadConstant(*slots[0], DType::kInt32, values); }};
}

Operands AnyFloats(std::vector<float>& values) {
  return {1, [&values](Values slots) { return ReadConstant(*slots[0], DType::kFloat32, values); }};
}

Operands AnyText(std::string& text) {
  return {1, [&text](Values values) { return ReadConstant(*values[0], DType::kUint8, text); }};
}

Operands AnyTable(StringTable& table) {
  return {3, [&table](Values values) { return ReadTable(values, table); }};
}

}  // namespace npuc::openvino::match

#include "targets/coreml/mil/description.h"

#include "targets/coreml/mil/format.h"
#include "targets/coreml/mil/ops.h"

namespace npuc::mil {
namespace {

using Side = const std::vector<Value*>& (Graph::*)() const;

// An input that takes several shapes lists them. An output that follows it has no shape.
void DescribeValue(const Function& function, Side side, size_t index, wire::Feature& feature) {
  const std::vector<Value*>& values = (function.graph().*side)();
  const Value* value = values[index];
  const bool is_input = side == &Graph::inputs;
  const bool is_state = is_input && function.has_state && index + 1 == values.size();
  feature.set_name(value->name());
  wire::Feature::Kind& kind = *feature.mutable_type();
  wire::Feature::Array& array =
      *(is_state ? kind.mutable_state()->mutable_array() : kind.mutable_array());
  array.set_data_type(CodesOf(value->type.dtype).in_interface);

  std::vector<Ints> shapes;
  for (const Model& shape : function.shapes)
    shapes.push_back(DimsOf((*shape.graph.*side)()[index]));
  const bool varies = std::ranges::count(shapes, shapes[0]) < std::ssize(shapes);
  if (is_input || !varies) array.mutable_shape()->Add(shapes[0].begin(), shapes[0].end());
  if (!is_input || !varies) return;
  for (const Ints& dims : shapes)
    array.mutable_enumerated()->add_shapes()->mutable_dims()->Add(dims.begin(), dims.end());
}

// A model's description and a function's have the same three lists.
template <typename Lists>
void DescribeFunction(const Function& function, Lists& lists) {
  const size_t inputs = function.graph().inputs().size();
  for (size_t i = 0; i < inputs; ++i) {
    const bool is_state = function.has_state && i + 1 == inputs;
    DescribeValue(function, &Graph::inputs, i,
                  is_state ? *lists.add_states() : *lists.add_inputs());
  }
  for (size_t i = 0; i < ResultsOf(function).size(); ++i)
    DescribeValue(function, &Graph::outputs, i, *lists.add_outputs());
}

}  // namespace

wire::Description DescriptionOf(const Program& program) {
  wire::Description description;
  if (program.size() == 1 && program[0].name == kMainFunction) {
    DescribeFunction(program[0], description);
    return description;
  }
  description.set_default_function(program[0].name);
  for (const Function& function : program) {
    wire::FunctionDescription& entry = *description.add_functions();
    entry.set_name(function.name);
    DescribeFunction(function, entry);
  }
  return description;
}

}  // namespace npuc::mil

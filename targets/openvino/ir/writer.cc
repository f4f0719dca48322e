#include "targets/openvino/ir/writer.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <pugixml.hpp>

#include <sstream>

#include "passes/lower/canonical_form.h"
#include "support/text.h"
#include "targets/openvino/ir/loop_ports.h"

namespace npuc::openvino {
namespace {

// The runtime maps the file, and reads the constants in place.
constexpr uint64_t kAlignment = 64;

// Adds the child if there is none.
pugi::xml_node ChildOf(pugi::xml_node element, const std::string& name) {
  const pugi::xml_node child = element.child(name.c_str());
  return child ? child : element.append_child(name.c_str());
}

template <typename... Pieces>
void Set(pugi::xml_node element, std::string_view key, const Pieces&... value) {
  element.append_attribute(std::string(key).c_str()).set_value(StrCat(value...).c_str());
}

// XML has no way to write a control character, U+FFFE or U+FFFF.
std::string XmlName(std::string_view name) {
  return absl::StrReplaceAll(Printable(name), {{"\uFFFE", "\\uFFFE"}, {"\uFFFF", "\\uFFFF"}});
}

std::string ShapeText(const Type& type) {
  return absl::StrJoin(*type.shape, ",", [](std::string* out, const Dim& dim) {
    *out += dim.is_static() ? StrCat(dim.size()) : "?";
  });
}

// Writes a model's graph or a Loop's body, each of which numbers its layers from 0.
class GraphWriter {
 public:
  GraphWriter(pugi::xml_node element, Dialect dialect, SerializedIr& result)
      : dialect_(dialect),
        layers_(element.append_child("layers")),
        edges_(element.append_child("edges")),
        result_(result) {}

  Status AddGraph(const Graph& graph) {
    for (const Value* input : graph.inputs()) {
      ABSL_RETURN_IF_ERROR(AddSource(*input));
      parameters_.push_back(StrCat(last_layer()));
    }
    for (const Node* node : graph.nodes()) {
      ABSL_RETURN_IF_ERROR(AddConstantsOf(*node));
      ABSL_RETURN_IF_ERROR(AddNode(*node));
    }
    ABSL_RETURN_IF_ERROR(AddConstantsOf(*graph.return_node()));
    for (Value* output : graph.outputs()) {
      if (ProducerIf(output, "Assign")) continue;
      AddInputs(AddLayer(output->name() + "/Result", "Result"), {output});
      results_.push_back(StrCat(last_layer()));
    }
    return OkStatus();
  }

 private:
  struct Port {
    int layer;
    int id;
  };

  int last_layer() const { return static_cast<int>(names_.size()) - 1; }

  // The NPU plugin tells layers apart by their names.
  pugi::xml_node AddLayer(std::string_view name, std::string_view type,
                          std::string_view version = "opset1") {
    std::string unique = XmlName(name);
    while (!names_.insert(unique).second) absl::StrAppend(&unique, "_", names_.size());
    const pugi::xml_node layer = layers_.append_child("layer");
    Set(layer, "id", last_layer());
    Set(layer, "name", unique);
    Set(layer, "type", type);
    Set(layer, "version", version);
    return layer;
  }

  void AddInputs(pugi::xml_node layer, const std::vector<Value*>& operands) {
    pugi::xml_node inputs = layer.append_child("input");
    for (size_t slot = 0; slot < operands.size(); ++slot) {
      Set(inputs.append_child("port"), "id", slot);
      const Port& from = ports_.at(operands[slot]);
      const pugi::xml_node edge = edges_.append_child("edge");
      Set(edge, "from-layer", from.layer);
      Set(edge, "from-port", from.id);
      Set(edge, "to-layer", last_layer());
      Set(edge, "to-port", slot);
    }
  }

  void AddOutput(pugi::xml_node outputs, const Value& value, int id, std::string_view precision) {
    const pugi::xml_node port = outputs.append_child("port");
    Set(port, "id", id);
    Set(port, "precision", precision);
    const bool is_result = value.IsGraphOutput() && !ProducerIf(&value, "Assign");
    if (value.kind() == Value::Kind::kInput || is_result) Set(port, "names", value.name());
    Set(port, kValueKey, absl::CEscape(value.name()));
    ports_[&value] = {last_layer(), id};
  }

  // A Parameter or a Const.
  Status AddSource(const Value& value) {
    const ElementType* element = FindElementType(value.type.dtype, dialect_);
    if (!element || !value.type.shape)
      return UnsupportedModel("'", value.name(), "' is ", ToString(value.type));
    const Tensor* data = value.initializer();
    pugi::xml_node layer = AddLayer(value.name(), data ? "Const" : "Parameter");
    const pugi::xml_node attributes = layer.append_child("data");
    Set(attributes, "element_type", element->name);
    Set(attributes, "shape", ShapeText(value.type));
    if (data) {
      const uint64_t offset = result_.bin.AppendOnce(value.name(), *data, kAlignment);
      Set(attributes, "offset", result_.offsets[&value] = offset);
      Set(attributes, "size", data->byte_size());
    }
    AddOutput(layer.append_child("output"), value, 0, element->precision);
    return OkStatus();
  }

  Status AddConstantsOf(const Node& node) {
    for (const Value* operand : node.inputs()) {
      if (!ports_.contains(operand)) ABSL_RETURN_IF_ERROR(AddSource(*operand));
    }
    return OkStatus();
  }

  Status AddNode(const Node& node) {
    const Operator& op = *FindOperator(node.op_type, dialect_);
    pugi::xml_node layer = AddLayer(node.name, op.type, op.version());
    if (!op.fixed.empty() || !op.varying.empty()) {
      const pugi::xml_node attributes = layer.append_child("data");
      for (const auto& [key, value] : op.FixedAttributes()) {
        if (!node.attributes.Has(key)) Set(attributes, key, value);
      }
      for (const Attribute& each : node.attributes)
        Set(attributes, each.name, std::get<std::string>(each.content));
    }
    AddInputs(layer, node.inputs());
    const pugi::xml_node outputs = layer.append_child("output");
    auto id = static_cast<int>(node.inputs().size());
    for (const Value* result : node.outputs()) AddOutput(outputs, *result, id++, "UNSPECIFIED");
    if (node.bodies().empty()) return OkStatus();
    GraphWriter body(layer.append_child("body"), dialect_, result_);
    ABSL_RETURN_IF_ERROR(body.AddGraph(*node.bodies()[0]));
    AddLoopPorts(layer, body.parameters_, body.results_);
    return OkStatus();
  }

  Dialect dialect_;
  pugi::xml_node layers_;
  pugi::xml_node edges_;
  SerializedIr& result_;
  absl::flat_hash_set<std::string> names_;
  absl::flat_hash_map<const Value*, Port> ports_;
  // The ids of these layers.
  std::vector<std::string> parameters_;
  std::vector<std::string> results_;
};

}  // namespace

StatusOr<SerializedIr> Serialize(const Graph& graph, const IrOptions& options) {
  pugi::xml_document document;
  const pugi::xml_node net = document.append_child("net");
  Set(net, "name", XmlName(options.name));
  Set(net, "version", 11);
  SerializedIr result{.bin = FileLayout(std::string(options.bin_file))};
  ABSL_RETURN_IF_ERROR(GraphWriter(net, options.dialect, result).AddGraph(graph));
  for (const auto& [key, value] : options.runtime_info) {
    pugi::xml_node element = net;
    for (const std::string_view name : absl::StrSplit(StrCat("rt_info/", key), '/'))
      element = ChildOf(element, std::string(name));
    Set(element, "value", value);
  }
  std::ostringstream text;
  document.save(text, "\t");
  result.xml = std::move(text).str();
  return result;
}

}  // namespace npuc::openvino

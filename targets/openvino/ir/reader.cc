#include "targets/openvino/ir/reader.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <pugixml.hpp>

#include <sstream>

#include "targets/openvino/ir/loop_ports.h"

namespace npuc::openvino {
namespace {

std::string_view TextOf(pugi::xml_node element, const char* key) {
  return element.attribute(key).value();
}

StatusOr<Type> TypeOf(pugi::xml_node data, Dialect dialect) {
  const ElementType* element = FindElementType(TextOf(data, "element_type"), dialect);
  if (!element) return BadInput("npuc writes no '", TextOf(data, "element_type"), "' elements");
  ABSL_ASSIGN_OR_RETURN(Shape shape, ParseShape(TextOf(data, "shape")));
  return Type{element->dtype, std::move(shape)};
}

StatusOr<Attributes> AttributesOf(pugi::xml_node data, const Operator& op) {
  const std::map<std::string, std::string> fixed = op.FixedAttributes();
  Attributes attributes;
  for (const std::string_view key : absl::StrSplit(op.varying, ' ', absl::SkipEmpty())) {
    const pugi::xml_attribute given = data.attribute(std::string(key).c_str());
    if (!given) return BadInput("it has no ", key);
    const auto usual = fixed.find(std::string(key));
    if (usual == fixed.end() || usual->second != given.value()) attributes.Set(key, given.value());
  }
  for (const auto& [key, value] : fixed) {
    if (!attributes.Has(key) && TextOf(data, key.c_str()) != value)
      return BadInput("its ", key, " is '", TextOf(data, key.c_str()), "', and must be ", value);
  }
  for (const pugi::xml_attribute given : data.attributes()) {
    if (!fixed.contains(given.name()) && !attributes.Has(given.name()))
      return BadInput("npuc does not know its attribute ", given.name());
  }
  return attributes;
}

std::string Printed(pugi::xml_node element) {
  std::ostringstream text;
  element.print(text);
  return std::move(text).str();
}

// Reads a model's graph or a Loop's body.
class GraphReader {
 public:
  using Names = absl::flat_hash_set<std::string>;

  // `names` are those of all the model's values so far.
  GraphReader(const std::shared_ptr<const File>& bin, Dialect dialect, Graph& graph, Names& names)
      : bin_(bin), dialect_(dialect), graph_(graph), names_(names) {}

  Status Read(pugi::xml_node net) {
    for (const pugi::xml_node edge : net.child("edges").children("edge")) {
      const Port to{TextOf(edge, "to-layer"), TextOf(edge, "to-port")};
      if (!edges_.try_emplace(to, TextOf(edge, "from-layer"), TextOf(edge, "from-port")).second)
        return BadInput("two edges end at port ", to.second, " of layer ", to.first);
    }
    for (const pugi::xml_node layer : net.child("layers").children("layer")) {
      ABSL_RETURN_IF_ERROR(
          Within(ReadLayer(layer), TextOf(layer, "type"), " '", TextOf(layer, "name"), "'"));
    }
    if (!edges_.empty())
      return BadInput("an edge ends at layer ", edges_.begin()->first.first,
                      ", which lacks its port");
    for (Value* state : states_) graph_.AddOutput(*state);
    return OkStatus();
  }

 private:
  // The ids of a layer and of its port.
  using Port = std::pair<std::string_view, std::string_view>;

  StatusOr<std::vector<Value*>> OperandsOf(pugi::xml_node layer) {
    std::vector<Value*> operands;
    for (const pugi::xml_node port : layer.child("input").children("port")) {
      const auto edge = edges_.extract(Port{TextOf(layer, "id"), TextOf(port, "id")});
      const auto found = edge ? values_.find(edge.mapped()) : values_.end();
      if (found == values_.end())
        return BadInput("no earlier layer gives its input ", operands.size());
      operands.push_back(found->second);
    }
    return operands;
  }

  StatusOr<Tensor> ReadConstant(pugi::xml_node data) const {
    ABSL_ASSIGN_OR_RETURN(const Type type, TypeOf(data, dialect_));
    const std::optional<Ints> dims = type.static_dims();
    uint64_t offset = 0;
    uint64_t size = 0;
    if (!absl::SimpleAtoi(TextOf(data, "offset"), &offset) ||
        !absl::SimpleAtoi(TextOf(data, "size"), &size) || !dims ||
        Tensor::ByteSize(type.dtype, *dims) != size) {
      return BadInput("its offset and size do not describe ", ToString(type));
    }
    if (offset > bin_->size() || size > bin_->size() - offset)
      return BadInput("it ends beyond the ", bin_->size(), " bytes of the .bin file");
    return Tensor::FromFile(type.dtype, *dims, bin_, offset);
  }

  // The runtime goes by a tensor's `names`, so for the model's inputs and outputs npuc does too.
  StatusOr<std::string> NameOf(pugi::xml_node port, bool must_have_names) {
    std::string name(TextOf(port, "names"));
    if (name.empty() && !must_have_names && !absl::CUnescape(TextOf(port, kValueKey), &name))
      name.clear();
    if (name.empty() || !names_.insert(name).second)
      return BadInput("its result has no name of its own");
    if (port.attribute("names")) named_.insert(name);
    return name;
  }

  StatusOr<Value*> ReadSource(pugi::xml_node layer, pugi::xml_node port) {
    const bool is_input = TextOf(layer, "type") == "Parameter";
    ABSL_ASSIGN_OR_RETURN(std::string name, NameOf(port, is_input));
    if (is_input) {
      parameters_.emplace_back(TextOf(layer, "id"));
      ABSL_ASSIGN_OR_RETURN(Type type, TypeOf(layer.child("data"), dialect_));
      return graph_.AddInput(std::move(name), std::move(type));
    }
    ABSL_ASSIGN_OR_RETURN(Tensor data, ReadConstant(layer.child("data")));
    return graph_.AddConstant(std::move(name), std::move(data));
  }

  StatusOr<Node*> ReadOperator(pugi::xml_node layer, std::span<Value* const> operands) {
    const Operator* op = FindOperator(TextOf(layer, "type"), dialect_);
    if (!op || TextOf(layer, "version") != op->version())
      return BadInput("npuc writes no such operator of '", TextOf(layer, "version"), "'");
    if (op->inputs > 0 ? std::ssize(operands) != op->inputs : operands.empty())
      return BadInput("it has ", operands.size(), " inputs");
    Node* node = graph_.Insert(graph_.return_node(), {kDomain, op->type},
                               std::string(TextOf(layer, "name")), operands);
    ABSL_ASSIGN_OR_RETURN(node->attributes, AttributesOf(layer.child("data"), *op));
    return node;
  }

  Status ReadLayer(pugi::xml_node layer) {
    const std::string_view type = TextOf(layer, "type");
    ABSL_ASSIGN_OR_RETURN(const std::vector<Value*> operands, OperandsOf(layer));
    if (type == "Result") {
      if (operands.size() != 1 || !named_.contains(operands[0]->name()))
        return BadInput("it must have one input, with `names`");
      graph_.AddOutput(*operands[0]);
      results_.emplace_back(TextOf(layer, "id"));
      return OkStatus();
    }
    const auto ports = layer.child("output").children("port");
    const auto count = std::distance(ports.begin(), ports.end());
    const Operator* op = FindOperator(type, dialect_);
    const int expected = op ? op->outputs : 1;
    if (expected > 0 ? count != expected : count == 0)
      return BadInput("it has ", count, " outputs");
    Node* node = nullptr;
    if (type != "Parameter" && type != "Const") {
      ABSL_ASSIGN_OR_RETURN(node, ReadOperator(layer, operands));
    }
    for (const pugi::xml_node port : ports) {
      Value*& value = values_[Port{TextOf(layer, "id"), TextOf(port, "id")}];
      if (value) return BadInput("its id is not its own");
      if (node) {
        ABSL_ASSIGN_OR_RETURN(std::string name, NameOf(port, false));
        value = node->AddOutput(std::move(name));
      } else {
        ABSL_ASSIGN_OR_RETURN(value, ReadSource(layer, port));
      }
    }
    if (node && type == "Assign") states_.push_back(node->output());
    return node && type == "Loop" ? ReadBody(layer, *node) : OkStatus();
  }

  Status ReadBody(pugi::xml_node layer, Node& loop) {
    if (graph_.owner()) return BadInput("npuc writes no Loop within a Loop");
    Graph* body = loop.AddBody();
    GraphReader reader(bin_, dialect_, *body, names_);
    ABSL_RETURN_IF_ERROR(reader.Read(layer.child("body")));
    if (std::ssize(loop.inputs()) <= LoopForm::kFirstSliced + LoopForm::kCarried ||
        loop.outputs().size() != LoopForm::kCarried || !reader.states_.empty() ||
        reader.parameters_.size() + 1 != loop.inputs().size() ||
        reader.results_.size() != 1 + LoopForm::kCarried)
      return BadInput("its body does not fit its ports");
    pugi::xml_document expected;
    AddLoopPorts(expected, reader.parameters_, reader.results_);
    for (const pugi::xml_node element : expected.children()) {
      if (Printed(element) != Printed(layer.child(element.name())))
        return BadInput("its ", element.name(), " does not take it through the tokens in order");
    }
    return OkStatus();
  }

  const std::shared_ptr<const File>& bin_;
  Dialect dialect_;
  Graph& graph_;
  Names& names_;
  // From each input port to the output port that feeds it.
  absl::flat_hash_map<Port, Port> edges_;
  absl::flat_hash_map<Port, Value*> values_;

  // The names that the runtime knows too.
  absl::flat_hash_set<std::string> named_;
  std::vector<Value*> states_;
  // The ids of these layers.
  std::vector<std::string> parameters_;
  std::vector<std::string> results_;
};

}  // namespace

StatusOr<Shape> ParseShape(std::string_view text) {
  Shape shape;
  for (const std::string_view dim : absl::StrSplit(text, ',', absl::SkipEmpty())) {
    int64_t size = -1;
    if (dim != "?" && (!absl::SimpleAtoi(dim, &size) || size < 0))
      return BadInput("'", text, "' is no shape");
    shape.emplace_back(size);
  }
  return shape;
}

StatusOr<ParsedIr> Parse(std::string_view xml, const std::shared_ptr<const File>& bin,
                         Dialect dialect) {
  pugi::xml_document document;
  const pugi::xml_parse_result parsed = document.load_buffer(xml.data(), xml.size());
  if (!parsed)
    return BadInput("it is not XML, at byte ", parsed.offset, ": ", parsed.description());
  const pugi::xml_node net = document.child("net");
  if (TextOf(net, "version") != "11") return BadInput("it has no <net> of version 11");
  ParsedIr ir;
  ir.model.SetOpset(kDomain, 1);
  GraphReader::Names names;
  ABSL_RETURN_IF_ERROR(GraphReader(bin, dialect, *ir.model.graph, names).Read(net));
  for (const pugi::xml_node entry : net.child("rt_info"))
    ir.runtime_info[entry.name()] = TextOf(entry, "value");
  return ir;
}

}  // namespace npuc::openvino

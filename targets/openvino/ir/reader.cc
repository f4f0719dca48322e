#include "targets/openvino/ir/reader.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <pugixml.hpp>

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
  for (const auto& [key, value] : fixed) {
    if (TextOf(data, key.c_str()) != value)
      return BadInput("its ", key, " is '", TextOf(data, key.c_str()), "', and must be ", value);
  }
  Attributes attributes;
  for (const std::string_view key : absl::StrSplit(op.varying, ' ', absl::SkipEmpty())) {
    const pugi::xml_attribute given = data.attribute(std::string(key).c_str());
    if (!given) return BadInput("it has no ", key);
    attributes.Set(key, given.value());
  }
  for (const pugi::xml_attribute given : data.attributes()) {
    if (!fixed.contains(given.name()) && !attributes.Has(given.name()))
      return BadInput("npuc does not know its attribute ", given.name());
  }
  return attributes;
}

class Reader {
 public:
  Reader(std::shared_ptr<const File> bin, Dialect dialect)
      : bin_(std::move(bin)), dialect_(dialect) {}

  StatusOr<ParsedIr> Read(pugi::xml_node net) && {
    if (TextOf(net, "version") != "11") return BadInput("it has no <net> of version 11");
    model_.SetOpset(kDomain, 1);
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
    for (Value* state : states_) graph().AddOutput(*state);
    RuntimeInfo info;
    for (const pugi::xml_node entry : net.child("rt_info"))
      info[entry.name()] = TextOf(entry, "value");
    return ParsedIr{std::move(model_), std::move(info)};
  }

 private:
  // The ids of a layer and of its port.
  using Port = std::pair<std::string_view, std::string_view>;

  Graph& graph() const { return *model_.graph; }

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
      ABSL_ASSIGN_OR_RETURN(Type type, TypeOf(layer.child("data"), dialect_));
      return graph().AddInput(std::move(name), std::move(type));
    }
    ABSL_ASSIGN_OR_RETURN(Tensor data, ReadConstant(layer.child("data")));
    return graph().AddConstant(std::move(name), std::move(data));
  }

  StatusOr<Node*> ReadOperator(pugi::xml_node layer, std::span<Value* const> operands) {
    const Operator* op = FindOperator(TextOf(layer, "type"), dialect_);
    if (!op || TextOf(layer, "version") != op->version())
      return BadInput("npuc writes no such operator of '", TextOf(layer, "version"), "'");
    if (op->inputs > 0 ? std::ssize(operands) != op->inputs : operands.empty())
      return BadInput("it has ", operands.size(), " inputs");
    Node* node = graph().Insert(graph().return_node(), {kDomain, op->type},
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
      graph().AddOutput(*operands[0]);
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
    return OkStatus();
  }

  std::shared_ptr<const File> bin_;
  Dialect dialect_;
  Model model_;
  // From each input port to the output port that feeds it.
  absl::flat_hash_map<Port, Port> edges_;
  absl::flat_hash_map<Port, Value*> values_;
  absl::flat_hash_set<std::string> names_;
  // The names that the runtime knows too.
  absl::flat_hash_set<std::string> named_;
  std::vector<Value*> states_;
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
  return Reader(bin, dialect).Read(document.child("net"));
}

}  // namespace npuc::openvino

#include "tests/fuzz/mutations.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>

namespace npuc::fuzz {
namespace {

using absl::StrCat;
using onnx::AttributeProto;
using onnx::NodeProto;
using onnx::TensorProto;

// Each mutation returns its description, or "" if it does not apply to the node that it drew.
class Mutator {
 public:
  Mutator(onnx::GraphProto& graph, std::mt19937_64& random)
      : graph_(graph), random_(random), place_(Below(graph.node_size())) {}

  std::string Run() {
    constexpr std::array kMutations = {
        &Mutator::Rewire,         &Mutator::RewireToConstant, &Mutator::AddOperand,
        &Mutator::DropOperand,    &Mutator::SwapOperands,     &Mutator::DropNode,
        &Mutator::RepeatNode,     &Mutator::ExposeResult,     &Mutator::ChangeAttribute,
        &Mutator::AddAttribute,   &Mutator::ChangeOperator,   &Mutator::ReshapeConstant,
        &Mutator::RetypeConstant, &Mutator::ChangeInterface};
    if (node().input_size() == 0 || node().output_size() == 0) return "";
    const std::string label = StrCat(node().op_type(), " '", node().name(), "'");
    const std::string change = (this->*Any(kMutations))();
    return change.empty() ? "" : StrCat(label, ": ", change);
  }

 private:
  int Below(size_t count) { return static_cast<int>(random_() % count); }
  template <typename List>
  typename List::value_type Any(const List& list) {
    return list[Below(list.size())];
  }
  NodeProto& node() { return *graph_.mutable_node(place_); }

  std::string SetOperand(int slot, const std::string& name) {
    while (node().input_size() <= slot) node().add_input("");
    if (node().input(slot) == name) return "";
    node().set_input(slot, name);
    return StrCat("input ", slot, " is now '", name, "'");
  }

  // A result from just before the node is the likeliest to fit.
  std::string EarlierValue() {
    if (place_ == 0 || Below(6) == 0) return Any(graph_.input()).name();
    return Any(
        graph_.node(place_ - 1 - Below(std::min(place_, Below(2) == 0 ? 4 : 1000))).output());
  }

  TensorProto* ConstantOperand() {
    const std::string name = Any(node().input());
    auto& all = *graph_.mutable_initializer();
    const auto found = std::ranges::find(all, name, &TensorProto::name);
    return found == all.end() ? nullptr : &*found;
  }

  std::string Rewire() { return SetOperand(Below(node().input_size()), EarlierValue()); }

  std::string RewireToConstant() {
    const TensorProto* old = ConstantOperand();
    std::vector<std::string> alike;
    for (const TensorProto& each : graph_.initializer()) {
      if (!old || std::ranges::equal(each.dims(), old->dims())) alike.push_back(each.name());
    }
    const auto& inputs = node().input();
    const auto slot =
        old ? std::ranges::find(inputs, old->name()) - inputs.begin() : Below(inputs.size());
    return SetOperand(static_cast<int>(slot), Any(alike));
  }

  std::string AddOperand() {
    const int choice = Below(3);
    const std::string name = choice == 0   ? Any(node().input())
                             : choice == 1 ? Any(graph_.initializer()).name()
                                           : EarlierValue();
    return SetOperand(node().input_size() + Below(4) / 2 * Below(3), name);
  }

  std::string DropOperand() { return SetOperand(Below(node().input_size()), ""); }

  std::string SwapOperands() {
    const int first = Below(node().input_size());
    const int second = (first + 1) % node().input_size();
    if (node().input(first) == node().input(second)) return "";
    node().mutable_input()->SwapElements(first, second);
    return StrCat("inputs ", first, " and ", second, " are swapped");
  }

  std::string DropNode() {
    const NodeProto dropped = node();
    graph_.mutable_node()->DeleteSubrange(place_, 1);
    for (NodeProto& reader : *graph_.mutable_node()) {
      for (std::string& name : *reader.mutable_input()) {
        if (!name.empty() && std::ranges::count(dropped.output(), name) > 0)
          name = dropped.input(0);
      }
    }
    return "it is dropped";
  }

  std::string RepeatNode() {
    NodeProto first = node();
    first.set_name(StrCat(first.name(), "/repeated", random_() % 1000));
    for (std::string& name : *first.mutable_output()) name += name.empty() ? "" : first.name();
    node().set_input(0, first.output(0));
    *graph_.add_node() = first;
    for (int i = graph_.node_size() - 1; i > place_; --i)
      graph_.mutable_node()->SwapElements(i, i - 1);
    return "it is repeated";
  }

  std::string ExposeResult() {
    const std::string name = Any(node().output());
    if (name.empty() || std::ranges::count(graph_.output(), name, &onnx::ValueInfoProto::name) > 0)
      return "";
    graph_.add_output()->set_name(name);
    return StrCat("'", name, "' is an output");
  }

  int64_t Near(int64_t old) {
    return Any(
        std::array<int64_t, 10>{0, 1, -1, 2, 3, old + 1, old - 1, 2 * old, old / 2, 1 << 20});
  }

  std::string ChangeAttribute() {
    if (node().attribute_size() == 0) return "";
    const int index = Below(node().attribute_size());
    AttributeProto& attribute = *node().mutable_attribute(index);
    const std::string name = attribute.name();
    if (Below(6) == 0) {
      node().mutable_attribute()->DeleteSubrange(index, 1);
      return name + " is dropped";
    }
    if (attribute.has_i()) {
      attribute.set_i(Near(attribute.i()));
    } else if (attribute.has_f()) {
      attribute.set_f(Any(std::array{0.0F, 0.1F, 1.0F, 2.0F, -1.0F, 2 * attribute.f()}));
    } else if (attribute.has_s()) {
      attribute.set_s(Any(std::array{"none", "tanh", "silu", "relu"}));
    } else if (attribute.ints_size() > 1) {
      attribute.mutable_ints()->SwapElements(Below(attribute.ints_size() - 1),
                                             attribute.ints_size() - 1);
    } else {
      return "";
    }
    return StrCat(name, " is now ",
                  attribute.has_f() ? StrCat(attribute.f()) : StrCat(attribute.i()));
  }

  std::string AddAttribute() {
    constexpr std::array kIntegers = {"local_window_size",
                                      "smooth_softmax",
                                      "rotary_interleaved",
                                      "interleaved",
                                      "rotary_embedding_dim",
                                      "num_heads",
                                      "do_rotary",
                                      "axis",
                                      "allowzero",
                                      "accuracy_level",
                                      "stash_type",
                                      "is_packed_batching",
                                      "use_sparse_mixer",
                                      "novel"};
    constexpr std::array kFloats = {"scale", "softcap", "epsilon", "activation_beta"};
    const bool is_float = Below(4) == 0;
    const std::string name = is_float ? Any(kFloats) : Any(kIntegers);
    // Few attributes fit a standard operator, and ONNX Runtime refuses all the others alike.
    if (node().domain().empty() && Below(8) != 0) return "";
    if (std::ranges::count(node().attribute(), name, &AttributeProto::name) > 0) return "";
    AttributeProto& attribute = *node().add_attribute();
    attribute.set_name(name);
    attribute.set_type(is_float ? AttributeProto::FLOAT : AttributeProto::INT);
    if (is_float) {
      attribute.set_f(0.5F);
    } else {
      attribute.set_i(Near(8));
    }
    return StrCat("it gets ", name, " ", is_float ? StrCat(attribute.f()) : StrCat(attribute.i()));
  }

  std::string ChangeOperator() {
    if (!node().domain().empty() || node().attribute_size() > 0) return "";
    node().set_op_type(node().input_size() == 1 ? Any(std::array{"Tanh", "Relu", "Sigmoid", "Neg"})
                                                : Any(std::array{"Add", "Sub", "Mul", "Max"}));
    return "it is now " + node().op_type();
  }

  std::string ReshapeConstant() {
    TensorProto* constant = ConstantOperand();
    if (!constant) return "";
    std::vector<int64_t> dims(constant->dims().begin(), constant->dims().end());
    const int choice = Below(3);
    if (choice == 0 || dims.size() < 2) {
      dims.insert(dims.begin() + Below(dims.size() + 1), 1);
    } else if (choice == 1) {
      std::swap(dims[0], dims[1]);
    } else {
      dims[1] *= dims[0];
      dims.erase(dims.begin());
    }
    constant->mutable_dims()->Assign(dims.begin(), dims.end());
    return StrCat("'", constant->name(), "' has another shape");
  }

  // The bytes stay, so the new type has the old one's size.
  std::string RetypeConstant() {
    TensorProto* constant = ConstantOperand();
    for (const auto& [from, to] : {std::pair{TensorProto::FLOAT16, TensorProto::BFLOAT16},
                                   {TensorProto::FLOAT, TensorProto::INT32},
                                   {TensorProto::UINT8, TensorProto::INT8},
                                   {TensorProto::INT64, TensorProto::DOUBLE}}) {
      if (!constant || constant->data_type() != from) continue;
      constant->set_data_type(to);
      return StrCat("'", constant->name(), "' has the type ", to);
    }
    return "";
  }

  std::string ChangeInterface() {
    auto& values = Below(2) == 0 ? *graph_.mutable_input() : *graph_.mutable_output();
    onnx::ValueInfoProto& value = values[Below(values.size())];
    onnx::TypeProto::Tensor& type = *value.mutable_type()->mutable_tensor_type();
    if (Below(3) == 0 || type.shape().dim_size() == 0) {
      type.set_elem_type(
          Any(std::array{TensorProto::FLOAT, TensorProto::FLOAT16, TensorProto::INT32}));
    } else {
      auto& dim = *type.mutable_shape()->mutable_dim(Below(type.shape().dim_size()));
      if (dim.has_dim_value() && Below(2) == 0) {
        dim.set_dim_param("open");
      } else {
        dim.set_dim_value(dim.dim_value() + 1);
      }
    }
    return StrCat("'", value.name(), "' is declared otherwise");
  }

  onnx::GraphProto& graph_;
  std::mt19937_64& random_;
  int place_;
};

}  // namespace

std::string Mutate(onnx::GraphProto& graph, std::mt19937_64& random) {
  std::string change;
  while (change.empty()) change = Mutator(graph, random).Run();
  return change;
}

}  // namespace npuc::fuzz

#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <functional>

#include "ir/analysis/symbolic.h"

namespace npuc {

// Static analysis of the main graph's values: their shapes, and the elements of every value that
// follows from shapes and small constants. Input dimensions with the same name are taken to be
// equal, as ONNX specifies. The shapes that exporters declare for inner values are not trusted.
//
// Each fact is computed on first use, from only the nodes that it depends on. Facts stay valid
// while the graph is rewritten, as long as values keep their meaning.
class Facts {
 public:
  struct Options {
    // No larger tensor is computed.
    int64_t most_elements = 1 << 16;
    // Gives an input another type than it declares, to try the graph at certain sizes.
    std::function<Type(const Value&)> input_type = {};
  };

  // The dimension of an input that a variable of the polynomials stands for.
  struct Variable {
    Value* input;
    int axis;
  };

  explicit Facts(const Model& model) : Facts(model, {}) {}
  Facts(const Model& model, Options options);

  // Before any question that depends on the value.
  void Assume(const Value& value, Dense data);

  const Type& TypeOf(const Value& value) { return Of(value).stand_in->type; }
  // Null if any element is not known.
  const Dense* DataOf(const Value& value);
  SymbolicOperand SymbolicOf(const Value& value);
  const Variable& variable(int number) const { return variables_[number]; }

 private:
  struct Fact {
    // A value of the scratch graph with the known type, and with the data if inference may need it.
    Value* stand_in = nullptr;
    std::optional<Dense> data;
    std::optional<Sizes> elements;
  };

  struct HashOfType {
    size_t operator()(const Type& type) const;
  };

  Fact& Of(const Value& value);
  void Record(const Value& value, Type type, std::optional<Dense> data = {},
              std::optional<Sizes> elements = {});
  void RecordLeaf(const Value& value);
  void RecordOutputs(const Node& node);
  std::vector<Type> InferTypes(const Node& node);
  std::optional<Dense> Compute(const Node& node, const Type& type, int64_t offset);

  Type DeclaredType(const Value& value) const;
  void NameDimensions(Value& input);
  Dim ToDim(const Size& size);
  Size ToSize(const Dim& dim) const;

  const Model& model_;
  Options options_;
  Graph scratch_;
  // The nodes of the scratch graph on which types are inferred, by which outputs they have.
  absl::flat_hash_map<std::vector<bool>, Node*> stand_ins_;
  // Values of which inference needs only the type share a stand-in.
  absl::flat_hash_map<Type, Value*, HashOfType> typed_stand_ins_;
  absl::node_hash_map<const Value*, Fact> facts_;
  std::vector<Variable> variables_;
  std::vector<std::string> variable_names_;
  absl::flat_hash_map<std::string, Polynomial> symbols_;
};

}  // namespace npuc

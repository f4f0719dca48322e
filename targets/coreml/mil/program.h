// The program of one package.
#pragma once

#include "ir/graph.h"

namespace npuc::mil {

// The name of a function that is its program's only one.
inline constexpr char kMainFunction[] = "main";

struct Function {
  static Function Of(std::string name, Model model, bool has_state = false) {
    Function function{.name = std::move(name), .has_state = has_state};
    function.shapes.push_back(std::move(model));
    return function;
  }

  const Graph& graph() const { return *shapes.front().graph; }

  std::string name;
  // A graph of MIL operators for each shape that the function takes, the default first. The graphs
  // differ in nothing but shapes.
  std::vector<Model> shapes = {};
  // In the IR, a state is a value like any other, and write_state gives its next version. The
  // graph's last input is then the state, and its last output the final version.
  bool has_state = false;
};

// The function's outputs, without the state.
inline std::span<Value* const> ResultsOf(const Function& function) {
  const std::vector<Value*>& outputs = function.graph().outputs();
  return std::span(outputs).first(outputs.size() - (function.has_state ? 1 : 0));
}

// The first function is the default. Constants of one name are one constant.
using Program = std::vector<Function>;

}  // namespace npuc::mil

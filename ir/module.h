// A module holds a decoder or an encoder, and any functions that a target splits off it.
#pragma once

#include <algorithm>
#include <deque>

#include "ir/graph.h"

namespace npuc {

// A graph with a role. The ports of its inputs and outputs give its interface (ir/interface.h).
struct Function {
  enum class Role : uint8_t {
    // From any number of tokens to logits.
    kDecoder,
    // The parts of a decoder for a device with static shapes: the lookup of the tokens, the layers
    // for a chunk of a prompt and for one token, and the head.
    kEmbed,
    kPrefill,
    kDecode,
    kHead,
    // From the tokens of a text to its embedding or its score (ir/encoder_graph.h).
    kEncoder,
  };

  Role role;
  Model model;
};

// A front end gives a module of one function. Lowering may split further functions off it.
class Module {
 public:
  explicit Module(Model model = {}, Function::Role role = Function::Role::kDecoder) {
    Add(role, std::move(model));
  }

  Function::Role role() const { return functions_.front().role; }

  // The function that the passes work on.
  Model& main() { return functions_.front().model; }
  const Model& main() const { return functions_.front().model; }

  Model& Add(Function::Role role, Model model) {
    return functions_.emplace_back(role, std::move(model)).model;
  }
  // Null if no function has the role.
  const Model* Find(Function::Role role) const {
    const auto found = std::ranges::find(functions_, role, &Function::role);
    return found == functions_.end() ? nullptr : &found->model;
  }

 private:
  std::deque<Function> functions_;
};

}  // namespace npuc

#pragma once

#include <variant>

#include "ir/tensor.h"

namespace npuc {

class Graph;

using Ints = std::vector<int64_t>;

struct Attribute {
  // std::monostate marks the kinds of attribute that the IR only carries along in `extras`: sparse
  // and string tensors, types, and references to a function's attributes. The node owns the graphs.
  using Content = std::variant<std::monostate, int64_t, float, std::string, Tensor, Graph*, Ints,
                               std::vector<float>, std::vector<std::string>, std::vector<Tensor>,
                               std::vector<Graph*>>;

  std::string name;
  Content content;
  // The fields of the AttributeProto that the IR does not model, serialized.
  RareText extras = {};
  // In a function's body: the name of the call's attribute that supplies the value.
  RareText reference = {};
};

// A node's attributes, in the order in which they were set.
class Attributes {
 public:
  Attributes() = default;
  Attributes(std::initializer_list<Attribute> list) : list_(list) {}

  auto begin() const { return list_.begin(); }
  auto end() const { return list_.end(); }

  const Attribute* Find(std::string_view name) const;
  bool Has(std::string_view name) const { return Find(name) != nullptr; }

  // Null if the attribute is absent or of another kind.
  template <typename T>
  const T* Get(std::string_view name) const {
    const Attribute* attribute = Find(name);
    return attribute ? std::get_if<T>(&attribute->content) : nullptr;
  }

  int64_t Int(std::string_view name, int64_t fallback = 0) const;
  float Float(std::string_view name, float fallback = 0) const;
  std::string_view String(std::string_view name, std::string_view fallback = {}) const;

  void Set(Attribute attribute);
  void Set(std::string_view name, Attribute::Content content) {
    Set({std::string(name), std::move(content)});
  }
  // Returns whether the attribute existed.
  bool Remove(std::string_view name);

 private:
  std::vector<Attribute> list_;
};

}  // namespace npuc

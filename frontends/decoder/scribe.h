#pragma once

#include "frontends/decoder/decoder.h"
#include "ir/builder.h"

namespace npuc {

// The graph of a decoder while it is written, with what all its parts need.
class Scribe {
 public:
  static constexpr DType kFloat = DType::kFloat32;

  explicit Scribe(const Decoder& described);

  Graph& graph() const { return *model_.graph; }
  // Writes at the graph's end, with names that start with "/model/PLACE".
  GraphBuilder At(std::string_view place) { return Named(StrCat("/model/", place)); }
  GraphBuilder Named(std::string prefix) {
    return {model_, graph().return_node(), std::move(prefix)};
  }
  Value* Constant(const std::string& name, Tensor tensor) const;
  float epsilon() const { return static_cast<float>(decoder.epsilon); }

  static Value* Times(GraphBuilder& builder, Value* x, double factor);
  static Value* Activate(GraphBuilder& builder, Value* x, Activation activation);
  // The matrix's floats as [outputs, inputs] in fp32.
  static Tensor FloatRows(const Linear& linear);
  Value* LookUp(GraphBuilder& builder, const Linear& table, Value* indices) const;
  Value* Project(GraphBuilder builder, Value* x, const Linear& linear) const;

  // Makes `present` an output, behind the logits.
  void KeepState(std::string name, Value* present) {
    presents_.emplace_back(std::move(name), present);
  }
  Model Finish(Value& logits) &&;

  const Decoder& decoder;
  const Dim batch = Dim::Symbol("batch_size");

 private:
  Value* Product(GraphBuilder& builder, Value* x, const Linear& linear) const;

  Model model_;
  std::vector<std::pair<std::string, Value*>> presents_;
};

}  // namespace npuc

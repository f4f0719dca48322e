#pragma once

#include "frontends/decoder/decoder.h"
#include "ir/builder.h"
#include "ir/interface.h"

namespace npuc {

// A decoder's graph under construction, with the helpers that all its parts share.
class DecoderBuilder {
 public:
  static constexpr DType kFloat = DType::kFloat32;

  explicit DecoderBuilder(const Decoder& described);

  Graph& graph() const { return *model_.graph; }
  // Writes at the graph's end, with names that start with "/model/PLACE".
  GraphBuilder At(std::string_view place) { return Named(StrCat("/model/", place)); }
  GraphBuilder Named(std::string prefix) {
    return {model_, graph().return_node(), std::move(prefix)};
  }
  Value* Constant(const std::string& name, Tensor tensor) const;
  float epsilon() const { return static_cast<float>(decoder.epsilon); }

  static Value* Times(GraphBuilder& builder, Value* x, double factor);
  // The gain of a norm that has none to learn.
  static Value* EvenGain(GraphBuilder& builder, int64_t size, double gain = 1);
  static Value* Activate(GraphBuilder& builder, Value* x, Activation activation);
  // The matrix's floats as [outputs, inputs] in fp32.
  static Tensor FloatRows(const Linear& linear);
  Value* LookUp(GraphBuilder& builder, const Linear& table, Value* indices) const;
  Value* Project(GraphBuilder builder, Value* x, const Linear& linear) const;

  // Adds the input of a state of [batch, dims...], and later the value that it becomes.
  Value* AddState(StateKind kind, int64_t layer, Shape dims) const;
  void UpdateState(const Value& past, Value* present) {
    presents_.emplace_back(past.port, present);
  }

  Model Finish(Value& logits) &&;

  const Decoder& decoder;
  const Dim batch = Dim::Symbol("batch_size");
  // The operand of the recurrent mixers, if the model has any (ir/ops/recurrent.h).
  Value* real_tokens = nullptr;

 private:
  Value* Product(GraphBuilder& builder, Value* x, const Linear& linear) const;

  Model model_;
  std::vector<std::pair<Port, Value*>> presents_;
};

}  // namespace npuc

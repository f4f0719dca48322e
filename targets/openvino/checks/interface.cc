#include "targets/openvino/checks/interface.h"

#include "ir/ops.h"
#include "support/half.h"
#include "targets/openvino/ir/format.h"
#include "targets/openvino/ir/reader.h"

namespace npuc::openvino {
namespace {

Status CheckInputs(const Graph& ir) {
  const Type rows{DType::kInt64, Shape(2)};
  const std::pair<std::string_view, Type> expected[] = {{kTokensName, rows},
                                                        {kMaskName, rows},
                                                        {kPositionsName, rows},
                                                        {kBeamsName, {DType::kInt32, Shape(1)}}};
  for (const auto& [name, type] : expected) {
    const Value* input = InputNamed(ir, name);
    if (!input || input->type != type)
      return BadInput("it has no input ", name, " of ", ToString(type));
  }
  if (ir.inputs().size() != std::size(expected))
    return BadInput("it has an input that no runtime feeds");
  return OkStatus();
}

// ReadValue(Broadcast(0, Concat(batch, sizes))), where a KV cache has the sizes [heads, 0, head
// size]
Status CheckStart(const Node& read, StateKind kind) {
  ABSL_ASSIGN_OR_RETURN(const Shape shape, ParseShape(read.attributes.String("variable_shape")));
  const bool is_cache = kind <= StateKind::kValues;
  const Node* zeros = ProducerIf(read.input(0), "Broadcast");
  const Node* dims = zeros ? ProducerIf(zeros->input(1), "Concat") : nullptr;
  const Tensor* stated =
      dims && dims->inputs().size() == 2 ? dims->input(1)->initializer() : nullptr;
  Ints sizes;
  for (size_t axis = 1; axis < shape.size(); ++axis)
    sizes.push_back(is_cache && axis == 2 ? 0 : shape[axis].size());
  if (shape.size() != (kind == StateKind::kConvolution ? 3 : 4) || shape[0].is_static() ||
      shape[2].is_static() == is_cache || !stated || stated->SmallInts() != sizes ||
      ScalarOf(zeros->input(0)) != 0 ||
      !Tensor::ByteSize(DType::kFloat32, is_cache ? Ints{sizes[0], sizes[2]} : sizes)) {
    return BadInput("it does not start as ", is_cache ? "an empty KV cache" : "a state of zeros");
  }
  return OkStatus();
}

// Each state follows from Gather(ReadValue, beam_idx), and a KV cache is Concat(that, new).
Status CheckUpdate(const Node& assign, const Node& read, StateKind kind) {
  const Node* past = read.output()->uses().size() == 1 ? read.output()->uses()[0].node : nullptr;
  const Node* cache = ProducerIf(assign.input(0), "Concat");
  if (!past || past->op_type != "Gather" || past->input(1)->name() != kBeamsName ||
      (kind <= StateKind::kValues && (!cache || cache->input(0) != past->output())))
    return BadInput("it does not append to its own state, in the order of ", kBeamsName);
  return OkStatus();
}

Status CheckMask(const Node& attention) {
  const Node* select = ProducerIf(attention.input(3), "Select");
  const float masked = select ? ScalarOf(select->input(2)).value_or(0) : 0;
  if (!(masked < 0 && masked >= -kLargestFp16))
    return BadInput("its mask is no choice between 0 and a number that fp16 holds");
  return OkStatus();
}

class StateChecker {
 public:
  Status Visit(const Node& layer) {
    if (layer.op_type == "ScaledDotProductAttention") {
      const Value* earlier = std::exchange(mask_, layer.input(3));
      if (!earlier || earlier == mask_) return CheckMask(layer);
      return BadInput(
          "its mask is not the earlier attention's, which the NPU plugin gives it for a long "
          "prompt");
    }
    const std::string_view id = layer.attributes.String("variable_id");
    if (layer.op_type == "Assign") {
      const Node* read = std::exchange(open_, nullptr);
      if (!read || read->attributes.String("variable_id") != id)
        return BadInput("its variable_id is not that of the state that was read before it");
      ++done_;
      return CheckUpdate(layer, *read, kind_);
    }
    if (layer.op_type != "ReadValue") return OkStatus();
    if (std::exchange(open_, &layer)) return BadInput("the state before it is never assigned");
    ABSL_ASSIGN_OR_RETURN(const Port port, ids_.Accept(id));
    return CheckStart(layer, kind_ = port.kind);
  }

  bool has_whole_caches() const { return ids_.has_whole_caches() && !open_; }
  size_t states() const { return done_; }

 private:
  StateIds ids_;
  size_t done_ = 0;
  // The ReadValue whose Assign is yet to come, and its kind.
  const Node* open_ = nullptr;
  StateKind kind_ = StateKind::kOther;
  const Value* mask_ = nullptr;
};

}  // namespace

Status CheckInterface(const Graph& ir) {
  ABSL_RETURN_IF_ERROR(CheckInputs(ir));
  StateChecker checker;
  for (const Node* layer : ir.nodes())
    ABSL_RETURN_IF_ERROR(Within(checker.Visit(*layer), Describe(*layer)));
  if (!checker.has_whole_caches()) return BadInput("its states are not whole KV caches");
  if (ir.outputs().size() != 1 + checker.states() || ir.outputs()[0]->name() != kLogitsName)
    return BadInput("its one Result must be ", kLogitsName);
  return OkStatus();
}

}  // namespace npuc::openvino

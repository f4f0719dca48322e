#include "targets/ryzenai/op_library/fused_operator.h"

#include <algorithm>

#include "targets/ryzenai/op_library/system.h"

namespace npuc::ops {
namespace {

Dims ConvertedSlots(const std::optional<Dims>& list, const Dims& defaults, CastRule rule,
                    bool are_inputs) {
  if (!list) return defaults;
  if (list->empty() || rule == CastRule::kIndices) return *list;
  if (rule == CastRule::kEmptiness || !are_inputs) return defaults;
  return {defaults.begin(), defaults.begin() + std::min(std::ssize(*list), std::ssize(defaults))};
}

std::shared_ptr<const WeightFile> OpenWeights(const NodeInfo& node) {
  const std::optional<std::string> header = node.SessionConfig("external_data_file");
  Require(header.has_value(),
          "set the session config entry external_data_file to the bundle's .pb.bin file");
  return WeightFile::Open(Utf8Path(*header));
}

Bytes BytesOf(const Operand& operand) {
  return {operand.as<uint8_t>(), operand.count * (operand.element == Element::kFloat16 ? 2 : 1)};
}

}  // namespace

FusedOperator::FusedOperator(const NodeInfo& node, Contract contract)
    : contract_(std::move(contract)),
      cast_inputs_(ConvertedSlots(node.Ints("hybrid_llm_cast_input"), contract_.default_inputs,
                                  contract_.rule, true)),
      cast_outputs_(ConvertedSlots(node.Ints("hybrid_llm_cast_output"), contract_.default_outputs,
                                   contract_.rule, false)),
      file_(OpenWeights(node)),
      offloaded_(file_->TensorsOf(node.name(), node.op_type())),
      is_last_in_header_(file_->last_operator() == node.name()) {
  Require((node.is_v2() || node.String("mladf_version") == "v1") && node.String("is_bfp16").empty(),
          R"(mladf_version must be "v1" or "v2", with no is_bfp16)");
  Require(!node.is_v2() || (node.op_type() != "SSLRN" && node.op_type() != "QMoE"),
          "the v2 runtime has no such operator");
}

FusedOperator::Run::Run(const FusedOperator& op, const Call& call) : op_(op), call_(call) {
  const Operand first = call.Input(0);
  Require(first.dims.size() == 3, "its input is not [batch, sequence, width]");
  dims_ = first.dims;
  is_hybrid_ = first.element == Element::kFloat16;
  on_npu_ = !is_hybrid_ || length() != 1;
}

Encoding FusedOperator::Run::EncodingOf(const Dims& converted, size_t slot) const {
  if (!on_npu_) return Encoding::kFp16;
  const bool is_real = is_hybrid_ && std::ranges::count(converted, static_cast<int64_t>(slot)) > 0;
  return is_real ? Encoding::kFp16AsBf16 : Encoding::kBf16;
}

Rows FusedOperator::Run::Read(size_t slot) const {
  const Operand input = call_.Input(slot);
  Require(!input.dims.empty(), "an activation is missing");
  Rows rows(batch() * length(), input.dims.back());
  Require(input.count == rows.all().size(), "its activations differ in their number of tokens");
  Decode(EncodingOf(op_.cast_inputs_, slot), input.as<uint16_t>(), rows.all());
  return rows;
}

void FusedOperator::Run::Write(size_t slot, const Rows& rows) const {
  const Dims dims = {dims_[0], static_cast<int64_t>(batch() == 0 ? 0 : rows.count() / batch()),
                     static_cast<int64_t>(rows.width())};
  if (auto* out = static_cast<uint16_t*>(call_.Output(slot, dims))) {
    Encode(OutputEncoding(slot), rows.all(), out);
  }
}

std::vector<float> FusedOperator::Run::Constant(size_t slot) const {
  const Operand input = call_.Input(slot);
  std::vector<float> values(input.count);
  Decode(Encoding::kFp16, input.as<uint16_t>(), values);
  return values;
}

// An input of at most one element means that the blob is offloaded. Offloaded blobs come last in
// the header's list of the operator's tensors.
Bytes FusedOperator::Run::Packed(size_t index) const {
  const std::vector<size_t>& slots = op_.contract_.packed_slots;
  const Operand input = call_.Input(slots[index]);
  if (input.count > 1) return BytesOf(input);
  Require(input.present && op_.offloaded_.size() >= slots.size(), "its packed weights are missing");
  return op_.offloaded_[op_.offloaded_.size() - slots.size() + index];
}

Bytes FusedOperator::Run::Plain(size_t slot) const {
  const Operand input = call_.Input(slot);
  if (!input.present || input.count > 0) return BytesOf(input);
  const std::vector<size_t>& slots = op_.contract_.plain_slots;
  const auto index = static_cast<size_t>(std::ranges::find(slots, slot) - slots.begin());
  Require(index < op_.offloaded_.size(), "the GPU's copy of its weights is missing");
  return op_.offloaded_[index];
}

Rows FusedOperator::Run::Multiply(const Matrix& matrix, const Rows& x, size_t index, size_t slot,
                                  std::optional<size_t> gpu_bias_slot) const {
  if (on_npu_) return matrix.MultiplyPacked(call_, x, Packed(index));
  return matrix.MultiplyPlain(call_, x, Plain(slot), Plain(slot + 1), Plain(slot + 2),
                              gpu_bias_slot ? Plain(*gpu_bias_slot) : Bytes());
}

}  // namespace npuc::ops

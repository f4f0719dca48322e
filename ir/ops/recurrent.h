// The layers that stand in for attention, with a state of a fixed size. Each gives its result and
// then the new state.
//
// `real_tokens` is int64 [batch, 1, 1], the number of tokens that come before each sequence's
// padding. Padding leaves the state as it was. Without that operand, every token is real.
#pragma once

#include "ir/op_info.h"

namespace npuc::op {

// A causal, depthwise convolution. The input and the result are [batch, channels, sequence], the
// kernel is [channels, 1, taps], and the state holds the last taps - 1 inputs. The bias is
// optional.
struct CausalConv : OpView {
  enum Slot : uint8_t { kInput, kKernel, kBias, kPast, kRealTokens };
  static ResultTypes Infer(const Node& node);
  static std::vector<Value*> Expand(const Node& node, GraphBuilder& builder);
  static constexpr OpInfo kInfo{.name = {kLayerDomain, "CausalConv"},
                                .inputs = {"input", "kernel", "bias", "past", "real_tokens"},
                                .infer = Infer,
                                .expand = Expand};

  using OpView::input;
  using OpView::OpView;
  int64_t channels() const { return input(kKernel)->type.dim(0).size(); }
  int64_t taps() const { return input(kKernel)->type.dim(2).size(); }
};

// A linear recurrence, in fp32, on a state S of [batch, heads, key size, value size]:
//
//   S = exp(log_decay) * S + rate * k u^T;   result = q^T S
//
// Each other operand is [batch, sequence, ...], with the heads in order, and so is the result.
struct Recurrence : OpView {
  enum Slot : uint8_t { kQueries, kKeys, kValues, kLogDecay, kRate, kPast, kRealTokens };
  static ResultTypes Infer(const Node& node);
  static std::vector<Value*> Expand(const Node& node, GraphBuilder& builder);
  static constexpr decltype(OpInfo::inputs) kInputs = {"queries", "keys", "values",     "log decay",
                                                       "rate",    "past", "real_tokens"};

  // A view of either operator below.
  static std::optional<Recurrence> Of(const Node& node);

  using OpView::input;
  using OpView::OpView;
  bool is_delta_rule() const;
  int64_t heads() const { return input(kPast)->type.dim(1).size(); }
  // How many elements each head has in the operand, from kQueries to kRate.
  int64_t width(int slot) const {
    return slot > kValues ? 1 : input(kPast)->type.dim(slot == kValues ? 3 : 2).size();
  }
};

// The gated delta rule: u = v - k^T S, with S after its decay.
struct DeltaRule : Recurrence {
  static constexpr OpInfo kInfo{
      .name = {kLayerDomain, "DeltaRule"}, .inputs = kInputs, .infer = Infer, .expand = Expand};
  using Recurrence::Recurrence;
};

// Mamba 2's scan: u = v. Its C is the query, its B the key, and its step size the rate.
struct SelectiveScan : Recurrence {
  static constexpr OpInfo kInfo{
      .name = {kLayerDomain, "SelectiveScan"}, .inputs = kInputs, .infer = Infer, .expand = Expand};
  using Recurrence::Recurrence;
};

// The operands that hold the state of a convolution or a recurrence, and its count of real tokens.
struct StateSlots {
  static std::optional<StateSlots> Of(const Node& node);

  StateKind kind;
  int past;
  int real_tokens;
};

}  // namespace npuc::op

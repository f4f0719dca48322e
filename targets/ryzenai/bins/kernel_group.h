#pragma once

#include "ir/ops.h"
#include "targets/ryzenai/layout/tile_layout.h"

namespace npuc::ryzenai {

// The transaction bins of one kernel at one shape, for all sequence lengths.
struct KernelGroup {
  enum class Kind : uint8_t {
    kAdd,           // width
    kBmm1,          // heads, KV heads, head size
    kBmm2,          // heads, KV heads, head size
    kGelu,          // width
    kMatMul,        // K, N, group
    kMul,           // width
    kRmsNorm,       // width
    kRope,          // heads, head size
    kSilu,          // width
    kSoftmax,       // heads, head size
    kOutputMatMul,  // K, N, group
    kExactMatMul,   // K, N, group; only in what a fusion asks for
  };

  Kind kind;
  std::array<int64_t, 3> numbers;

  // The group's name as AMD's bin filter prints it: "BMM1 nh=8 kvh=2 hs=256".
  std::string Label() const;

  // The label, and for a matmul its shape.
  std::string Describe() const;
  bool is_matmul() const { return kind == Kind::kMatMul || is_exact_matmul(); }
  // Whether it is for a matrix that cannot be padded.
  bool is_exact_matmul() const { return kind == Kind::kOutputMatMul || kind == Kind::kExactMatMul; }
  KernelShape shape() const { return {numbers[0], numbers[1]}; }

  auto operator<=>(const KernelGroup&) const = default;
};

// The groups of a stock or a fused attention, without its projection.
std::vector<KernelGroup> AttentionKernels(const op::Gqa& attention);

// The groups that the graph's fused operators need, sorted, each once.
std::vector<KernelGroup> NeededKernelGroups(const Graph& graph);

}  // namespace npuc::ryzenai

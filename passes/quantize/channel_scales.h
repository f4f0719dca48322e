// x W = (x / s) (diag(s) W). Large factors s give important channels finer steps, and cost nothing
// at run time where the constants that produce x can take the division.
#pragma once

#include <set>

#include "passes/quantize/calibration.h"

namespace npuc {

inline constexpr int kScaleStepsPerOctave = 16;

std::vector<float> FactorsOf(const ChannelScales& scales);

// Where the channel scales of one tensor go.
class ChannelFold {
 public:
  // Nothing unless only float matmuls read the tensor, and constants can take the division.
  static std::optional<ChannelFold> Of(const Value& tensor);

  // For each channel, the first channel that must have the same scale. Query heads that share a
  // head of V share their scales.
  const std::vector<int64_t>& leaders() const { return leaders_; }
  const std::vector<Node*>& readers() const { return readers_; }
  // Whether all matmuls whose matrices change are among `matmuls`. Those are the readers, and the
  // matmuls whose columns take the division.
  bool ChangesOnly(const std::set<const Node*>& matmuls) const;

  // There must be a scale for each channel.
  void Apply(const ChannelScales& scales) const;

 private:
  // For each element along the last axis of a value, the channel whose scale divides it.
  using Channels = std::vector<int64_t>;
  static constexpr int64_t kUnscaled = -1;

  struct Divided {
    Node* node;
    int slot;
    Channels channels;
  };

  // Each adds to `divided_` only if it succeeds.
  bool Divide(const Value& value, const Channels& channels, int depth);
  bool DivideOperand(Node& node, int slot, const Channels& channels, int depth);
  bool DivideConstants(Node& node, std::initializer_list<int> slots, const Channels& channels);
  bool DivideAttention(Node& node, const Channels& channels, int depth);

  std::vector<Node*> readers_;
  std::vector<Divided> divided_;
  std::vector<int64_t> leaders_;
};

// Applies the scales of each tensor that is named. The result of an embedding lookup stands for its
// table, which takes the same factors as a tied head, and whose rows are then divided again.
Status FoldChannelScales(Model& model, const ScalesByTensor& scales);

}  // namespace npuc

#pragma once

#include "passes/edits.h"

namespace npuc {

// The nodes that one operator is raised from. A raising pass builds that operator beside them and
// sweeps away what is then unread, so it cannot drop anything that is still needed.
class Region {
 public:
  void Add(Node* node, std::string_view label) { members_.push_back({node, label}); }
  void Add(std::span<Node* const> nodes, std::string_view label);

  // Why raising would not get rid of the nodes, if anything else reads a value but `results`.
  Refusal FindOutsideReader(std::initializer_list<const Value*> results) const;
  // Why they cannot all be computed in `dtype`, if one of them rounds to less.
  Refusal FindNarrowingCast(DType dtype) const;

  // For nodes that stand behind `anchor` and come from all of the region.
  GraphBuilder BuilderBehind(const Node& anchor, const PassContext& context) const;

 private:
  struct Member {
    Node* node;
    // What near misses call its result.
    std::string_view label;
  };

  std::vector<Member> members_;
};

// The few nodes that compute `result` from `sources`, constants and sizes. Nothing if they need
// anything else.
std::optional<std::vector<Node*>> NodesBetween(std::initializer_list<const Value*> sources,
                                               const Value& result);

// A reason to decline, as the error of a function that otherwise gives a match.
template <typename... Pieces>
Status Decline(const Pieces&... reason) {
  return CheckFailed(reason...);
}

// Counts a rewrite that went through, or records why it did not.
void CountOrMiss(const Status& outcome, const Node& node, PassContext& context);

}  // namespace npuc

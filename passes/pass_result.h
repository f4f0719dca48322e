#pragma once

#include <string>
#include <vector>

namespace npuc {

// What one pass did.
struct PassResult {
  struct Subpass {
    std::string name;
    int replaced = 0;
  };

  // The matches that were declined for one reason, each by the name of its last node.
  struct Missed {
    std::string reason;
    std::vector<std::string> nodes;
    // One for each node.
    std::vector<int> layers;
  };

  std::string name;
  // Rewrites, not nodes: fusing eight nodes counts 1. A pass over the whole graph counts none.
  int replaced = 0;
  std::vector<Subpass> subpasses;
  std::vector<Missed> missed;
  // What a pass over the whole graph did.
  std::vector<std::string> notes;
};

}  // namespace npuc

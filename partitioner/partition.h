#pragma once

#include "partitioner/placement.h"

namespace npuc {

struct Partition {
  Device device;
  std::vector<Node*> nodes;
  // The values that the partition reads from outside, except initializers, and its values that are
  // read outside.
  std::vector<Value*> inputs;
  std::vector<Value*> outputs;
};

// Groups the nodes into the fewest partitions that can run one after the other, in O(V + E).
//
// Stages alternate between the devices, and each node goes to the first stage of its device that is
// not before any of its producers. No edge leads back, so the stages run in order; no node could be
// earlier, so no schedule that starts on the same device is shorter. Both starts are tried.
std::vector<Partition> PartitionGraph(const Graph& graph, Placement device_of = DeviceOf);

}  // namespace npuc

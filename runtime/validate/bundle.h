#pragma once

#include "ir/graph.h"
#include "manifests/manifest.h"
#include "manifests/weight_header.h"
#include "partitioner/generation.h"
#include "runtime/validate/result.h"

namespace npuc {

// A bundle as it lies on the disk. Its parts are parsed, but may contradict each other.
struct Bundle {
  static StatusOr<Bundle> Load(const fs::path& folder, Manifest manifest);

  fs::path folder;
  Manifest manifest;
  const Generation* generation = &kV1;
  Model model;
  WeightHeader header;
  // Null if the header names none.
  std::shared_ptr<const File> weights;
  std::map<std::string, const Node*> nodes;

  // The header's entry for an input that is only a placeholder in the graph, or null.
  const WeightHeader::Tensor* Offloaded(const Node& node, int slot) const;
  // The data of a constant input, wherever it is kept.
  std::optional<Tensor> Stored(const Node& node, int slot) const;

  // With the node's layer and pass, if the manifest has them.
  Failure FailureAt(const std::string& node, std::string message) const;
};

// Whether the value is what an offloaded weight leaves in the graph.
bool IsPlaceholder(const Value* value);

// Whether a fused operator of a hybrid bundle converts this input, or this output, as real fp16.
bool ConvertsInput(const Node& node, int slot);
bool ConvertsOutput(const Node& node, int slot);

}  // namespace npuc

// Cuts a lowered decoder into the models that onnxruntime-genai runs in turn.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "partitioner/placement.h"

namespace npuc::qnn {

// Makes a context's graph an iterator's: drops each product with a factor that kUnitSuffix marks.
void DropUnitFactors(Graph& graph);

// The embeddings are piece 0, the parts of the layers follow, and the head is the last piece.
// Values pass from one piece to a later one by their names.
class Pipeline {
 public:
  // Without `parts`, the layers are cut into as few as the NPU's memory allows.
  static StatusOr<Pipeline> Cut(const Model& model, const DeviceSupport& htp,
                                std::optional<int64_t> parts);

  int parts() const { return parts_; }

  // With an open number of tokens.
  Model Embeddings() const;
  Model Head() const;
  // For exactly `length` tokens.
  Model Layers(int part, int64_t length) const;

  // Whether the node depends on a step's inputs. The runtime computes any other node once.
  bool Varies(const Node& node) const { return piece_of_.contains(&node); }
  // Why a node that varies runs on the CPU, if it does.
  Refusal WhyOnCpu(const Node& node) const;
  // -1 unless the node is in a part of the layers.
  int PartOf(const Node& node) const;

 private:
  Pipeline(const Model& model, const DeviceSupport& htp) : model_(&model), htp_(&htp) {}

  Model Piece(int piece, std::optional<int64_t> length) const;

  const Model* model_;
  const DeviceSupport* htp_;
  int parts_ = 0;
  absl::flat_hash_map<const Node*, int> piece_of_;
};

}  // namespace npuc::qnn

// The tensors and settings of a model, whether or not npuc can compile it.
#pragma once

#include "frontends/decoder/decoder.h"
#include "frontends/input.h"
#include "frontends/keys.h"
#include "frontends/stored_tensors.h"
#include "ir/graph.h"

namespace npuc {

struct Inventory {
  struct Item {
    StoredTensor tensor;
    // The number of weights. A packed word counts as all its weights; scales and zero points count
    // as 0.
    int64_t parameters;
  };

  static StatusOr<Inventory> Of(const Input& input);
  // The graph's constants, with no architecture and no metadata.
  static Inventory Of(const Graph& graph);

  std::string architecture;
  // Nullopt if the settings do not state the sizes under the usual keys.
  std::optional<DecoderSizes> sizes;
  Keys metadata;
  std::vector<Item> items;
};

}  // namespace npuc

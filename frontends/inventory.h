// What a model holds, whether or not npuc can compile it.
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
    // A packed word counts for its weights, and a scale for none.
    int64_t parameters;
  };

  static StatusOr<Inventory> Of(const Input& input);
  // Its constants, with no architecture and no metadata.
  static Inventory Of(const Graph& graph);

  std::string architecture;
  // Nothing if the settings do not say, or not in the usual keys.
  std::optional<DecoderSizes> sizes;
  Keys metadata;
  std::vector<Item> items;
};

}  // namespace npuc

// What a checkpoint's settings say about its quantization. Tools mix formats within one model, so
// the tensors decide each module's format, and the settings give only what no shape can tell.
#pragma once

#include "frontends/checkpoint/quantized/packings.h"
#include "frontends/keys.h"

namespace npuc {

struct QuantizationScheme {
  // `keys` is quantization_config, or its like. It is empty for a model that states none.
  static StatusOr<QuantizationScheme> Of(const Keys& keys);

  // How integers are packed, if the model may have any that are.
  std::optional<Packing> packing = {};
  TileSizes tiles = {};
};

}  // namespace npuc

#pragma once

#include "targets/encoder.h"

namespace npuc::openvino {

// TextEmbeddingPipeline pools this output, [batch, sequence, width], by itself.
inline constexpr char kLastHiddenStateName[] = "last_hidden_state";

// A reranker's pipeline reads "logits".
inline const char* OutputNameOf(const EncoderSetup& setup) {
  return setup.ranks ? "logits" : kLastHiddenStateName;
}

StatusOr<std::unique_ptr<Artifact>> OpenEncoderIr(const fs::path& folder, const Manifest& manifest);

}  // namespace npuc::openvino

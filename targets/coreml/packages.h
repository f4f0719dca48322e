#pragma once

#include "ir/graph.h"
#include "manifests/manifest.h"
#include "validate/result.h"

namespace npuc::coreml {

// A Core ML bundle as it lies on the disk, read back into the IR.
struct Packages {
  // Refuses a program that is ill-typed, or that has not the interface of a decode step.
  static StatusOr<Packages> Load(const fs::path& folder, const Manifest& manifest);

  // The width of a token's embedding.
  int64_t width() const;
  int64_t cache_length() const;
  // The result of the checks that Load() made.
  CheckResult Summary() const;

  // In running order.
  std::vector<Model> programs;
  std::optional<Tensor> embeddings;
  // The bits of a palette index, or 0 for a bundle with no palettes.
  int palette_bits = 0;
};

// The fp16 elements of a constant, or of a matrix that is stored compressed.
std::optional<Tensor> ElementsOf(const Value& value);

}  // namespace npuc::coreml

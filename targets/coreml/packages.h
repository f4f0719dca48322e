#pragma once

#include "manifests/manifest.h"
#include "targets/coreml/mil/program.h"
#include "validate/result.h"
#include "weights/quantize/int8_rows.h"

namespace npuc::coreml {

// A Core ML bundle as it lies on the disk, read back into the IR.
struct Packages {
  // Refuses a program that is ill-typed, or that lacks the interface of the bundle's form.
  static StatusOr<Packages> Load(const fs::path& folder, const Manifest& manifest);

  bool is_stateful() const { return prefill_length > 0; }
  // The result of the checks that Load() made.
  CheckResult Summary() const;

  // The functions that one token's embedding goes through, in running order. In the stateful form
  // the last is the head.
  std::vector<Model> programs;
  // In the stateful form, each chunk's prefill function; and the embedding lookup, for one token
  // and for a prefill.
  std::vector<Model> prefills;
  std::vector<Model> lookups;
  // The table in fp16, and how it is stored if that is in int8.
  std::optional<Tensor> embeddings;
  std::optional<Int8Rows> int8_embeddings;

  // The width of a token's embedding.
  int64_t width = 0;
  int64_t cache_length = 0;
  // Both are 0 unless the form is stateful.
  int64_t prefill_length = 0;
  int64_t vocabulary = 0;
  // The bits of a palette index, or 0 for a bundle with no palettes.
  int palette_bits = 0;
};

StatusOr<mil::Program> LoadProgram(const fs::path& folder, const std::string& package);

// The fp16 elements of a constant, or of a matrix that is stored compressed.
std::optional<Tensor> ElementsOf(const Value& value);

}  // namespace npuc::coreml

#pragma once

#include <catch2/catch_test_macros.hpp>

#include "ir/graph.h"
#include "support/system.h"

namespace npuc::testing {

template <typename T>
T Must(StatusOr<T> result) {
  if (!result.ok()) FAIL(result.status().message());
  return *std::move(result);
}

inline void Must(const Status& status) {
  if (!status.ok()) FAIL(status.message());
}

// The splitmix64 sequence from `state`, as little-endian bytes.
std::string SeededBytes(uint64_t state, size_t count);

std::string BytesOf(const Tensor& tensor);

// Writes a graph in ONNX's text syntax to a file, with opset 21 unless it has a header of its own.
// Inputs named w_* become initializers of seeded bytes, each in a file of the same name, so that a
// printed recipe says which weights it reads.
fs::path WriteModel(std::string_view text, const TempFolder& folder);

// Runs `body` once with each Highway target that this machine has.
void ForEachVectorTarget(absl::FunctionRef<void()> body);

}  // namespace npuc::testing

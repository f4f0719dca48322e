// meta.yaml, from which ANEMLL's hosts learn the shapes and derive the packages' names.
#pragma once

#include <string>
#include <vector>

#include "support/status.h"

namespace npuc::coreml::stateful {

inline constexpr char kMetaFile[] = "meta.yaml";

struct Meta {
  static StatusOr<Meta> Parse(std::string_view text);
  std::string ToYaml() const;

  // The embeddings, each chunk, and the head.
  std::vector<std::string> PackageNames() const;

  bool operator==(const Meta&) const = default;

  std::string prefix;
  int64_t context_length = 0;
  int64_t prefill_length = 0;
  int64_t chunks = 0;
  int64_t head_parts = 0;
  // The bits of a palette index, or "none".
  std::string embedding_bits = "none";
  std::string layer_bits = "none";
  std::string head_bits = "none";
};

}  // namespace npuc::coreml::stateful

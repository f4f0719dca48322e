// The keys of a GGUF file that describe its model.
#pragma once

#include "frontends/gguf/container.h"

namespace npuc {

// The architecture of a Gemma 3 that attends both ways.
inline constexpr std::string_view kGemmaEmbedding = "gemma-embedding";

inline constexpr std::string_view kArchitectureKey = "general.architecture";

// Without the architecture's prefix.
Keys SettingsOf(const GgufFile& file);

// The key's numbers, if it holds a list with an entry for each layer. Otherwise empty.
std::span<const double> PerLayer(const GgufFile& file, std::string_view key);

// A size that the file states once, or for each layer. In a list it may be 0.
int64_t SizeAt(const GgufFile& file, std::string_view key, int64_t layer,
               std::optional<int64_t> fallback = {});

// The first such size that is not 0.
int64_t FirstSize(const GgufFile& file, std::string_view key, std::optional<int64_t> fallback = {});

}  // namespace npuc

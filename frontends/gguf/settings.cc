#include "frontends/gguf/settings.h"

#include <algorithm>

namespace npuc {

Keys SettingsOf(const GgufFile& file) {
  return file.metadata.Prefixed(file.metadata.Text(kArchitectureKey) + ".");
}

std::span<const double> PerLayer(const GgufFile& file, std::string_view key) {
  const auto found = file.number_lists.find(StrCat(file.metadata.Text(kArchitectureKey), ".", key));
  if (found == file.number_lists.end() || !SettingsOf(file).Has(key)) return {};
  if (std::ssize(found->second) == SettingsOf(file).Size("block_count")) return found->second;
  SettingsOf(file).Refuse(key, "it must be one number, or have one for each layer");
  return {};
}

int64_t SizeAt(const GgufFile& file, std::string_view key, int64_t layer,
               std::optional<int64_t> fallback) {
  const std::span<const double> sizes = PerLayer(file, key);
  if (sizes.empty()) return SettingsOf(file).Size(key, fallback);
  if (sizes[layer] >= 0 && sizes[layer] <= 0x1p24) return static_cast<int64_t>(sizes[layer]);
  SettingsOf(file).Refuse(key, "it must hold sizes");
  return 1;
}

int64_t FirstSize(const GgufFile& file, std::string_view key, std::optional<int64_t> fallback) {
  const std::span<const double> sizes = PerLayer(file, key);
  const auto found = std::ranges::find_if(sizes, [](double size) { return size >= 1; });
  return std::max<int64_t>(
      SizeAt(file, key, found == sizes.end() ? 0 : found - sizes.begin(), fallback), 1);
}

}  // namespace npuc

#include "support/name_patterns.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>

namespace npuc {
namespace {

std::string Escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view(R"(\^$.|?*+()[]{})").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

}  // namespace

std::vector<std::string> PatternsFor(std::span<const std::string> names) {
  constexpr std::string_view kDigits = "0123456789";
  std::map<std::pair<std::string_view, std::string_view>, std::vector<std::string_view>> numbers;
  for (const std::string_view name : names) {
    const size_t first = std::min(name.find_first_of(kDigits), name.size());
    const size_t end = std::min(name.find_first_not_of(kDigits, first), name.size());
    numbers[{name.substr(0, first), name.substr(end)}].push_back(name.substr(first, end - first));
  }
  std::vector<std::string> patterns;
  for (auto& [around, own] : numbers) {
    std::ranges::sort(own, {},
                      [](std::string_view number) { return std::pair(number.size(), number); });
    const std::string middle =
        own.size() == 1 ? std::string(own[0]) : absl::StrCat("(", absl::StrJoin(own, "|"), ")");
    patterns.push_back(
        absl::StrCat("^", Escaped(around.first), middle, Escaped(around.second), "$"));
  }
  return patterns;
}

}  // namespace npuc

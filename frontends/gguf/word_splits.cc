#include "frontends/gguf/word_splits.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>

namespace npuc {
namespace {

constexpr std::string_view kThreeDigits =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kOneDigit =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kByCase =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|)"
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|)"
    R"(\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kByCaseWithOneDigit =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|)"
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|)"
    R"(\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

constexpr WordSplit kSplits[] = {
    {.names = "gpt-2 phi-2 olmo mpt"},
    {.names = "smollm starcoder refact", .isolates_digits = true},
    {.names = "llama-bpe llama3 llama-v3",
     .pattern = kThreeDigits,
     .ignores_merges = true,
     .adds_bos = true},
    {.names = "dbrx smaug-bpe", .pattern = kThreeDigits},
    {.names = "qwen2 deepseek-r1-qwen", .pattern = kOneDigit},
    {.names = "gpt-4o", .pattern = kByCase},
    {.names = "tekken", .pattern = kByCaseWithOneDigit, .ignores_merges = true, .adds_bos = true},
};

std::vector<std::string_view> NamesOf(const WordSplit& split) {
  return absl::StrSplit(split.names, ' ');
}

}  // namespace

const WordSplit* FindWordSplit(std::string_view name) {
  for (const WordSplit& split : kSplits) {
    if (std::ranges::count(NamesOf(split), name) > 0) return &split;
  }
  return nullptr;
}

std::string WordSplitNames() {
  return absl::StrJoin(kSplits, ", ", [](std::string* out, const WordSplit& split) {
    *out += absl::StrJoin(NamesOf(split), ", ");
  });
}

}  // namespace npuc

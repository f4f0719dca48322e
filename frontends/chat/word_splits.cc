#include "frontends/chat/word_splits.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>

namespace npuc {
namespace {

constexpr std::string_view kThreeDigits =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kOneDigit =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kOneDigitWithMarks =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kByCase =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|)"
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|)"
    R"(\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kByCaseWithOneDigit =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|)"
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|)"
    R"(\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

constexpr std::string_view kOneDigitAndBareSigns =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kByScript =
    R"([!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+|)"
    R"( ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

constexpr WordSplit kSplits[] = {
    {.names = "gpt-2 phi-2 olmo mpt jais trillion granite-docling exaone4 gigachat mellum "
              "a.x-4.0 modern-bert jina-es jina-de"},
    {.names = "smollm starcoder refact command-r codeshell exaone minerva-7b",
     .pattern = kGpt2Words,
     .first_cuts = {R"(\p{N})"}},
    {.names = "hunyuan-dense deepseek-v3 joyai-llm",
     .pattern = kByScript,
     .first_cuts = {R"(\p{N}{1,3})", "[\u4E00-\u9FA5\u3040-\u309F\u30A0-\u30FF]+"}},
    {.names = "seed-coder", .pattern = kOneDigitAndBareSigns},
    {.names = "llama-bpe llama3 llama-v3 falcon3 falcon-h1 pixtral midm-2.0 lfm2 jina-v5-nano",
     .pattern = kThreeDigits,
     .ignores_merges = true,
     .adds_bos = true},
    {.names = "dbrx smaug-bpe glm4 chatglm-bpe", .pattern = kThreeDigits},
    {.names = "qwen2 deepseek-r1-qwen kormo f2llmv2 megrez stablelm2 hunyuan solar-open grok-2 "
              "bailingmoe bailingmoe2 llada-moe",
     .pattern = kOneDigit},
    {.names = "qwen35", .pattern = kOneDigitWithMarks},
    {.names = "gpt-4o llama4 kanana2 minimax-m2", .pattern = kByCase},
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

#include "frontends/model_config.h"

#include "support/json.h"

namespace npuc {
namespace {

// The key's value, which may be one number or a list. A value in text_config takes precedence.
std::vector<int64_t> Numbers(const Json& config, std::string_view key) {
  const Json* given = FindMember(config, {"text_config", key});
  if (!given) given = FindMember(config, {key});
  std::vector<int64_t> numbers;
  if (!given) return numbers;
  for (const Json& each : *given) {
    if (each.is_number_unsigned() && each <= INT32_MAX) numbers.push_back(each.get<int64_t>());
  }
  return numbers;
}

void Take(const Json& config, std::string_view key, std::optional<int64_t>& value) {
  if (const std::vector<int64_t> numbers = Numbers(config, key); !numbers.empty())
    value = numbers[0];
}

}  // namespace

ModelConfig ReadModelConfig(const fs::path& folder, std::vector<std::string>& warnings) {
  ModelConfig result;
  for (const char* name : {"config.json", "generation_config.json"}) {
    std::error_code error;
    if (!fs::exists(folder / name, error)) continue;
    const StatusOr<std::string> text = ReadFile(folder / name, kLargestJsonFile);
    const StatusOr<Json> parsed = text.ok() ? ParseJsonObject(*text) : text.status();
    if (!parsed.ok()) {
      warnings.push_back(StrCat("what ", name,
                                " says of the context length and special tokens is "
                                "not known: ",
                                parsed.status().message()));
      continue;
    }
    const Json& config = *parsed;
    for (const char* key : {"n_positions", "max_position_embeddings"})
      Take(config, key, result.context_length);
    Take(config, "bos_token_id", result.tokens.begin);
    Take(config, "pad_token_id", result.tokens.padding);
    if (auto ends = Numbers(config, "eos_token_id"); !ends.empty())
      result.tokens.ends = std::move(ends);
  }
  if (result.context_length == 0) result.context_length.reset();
  return result;
}

}  // namespace npuc

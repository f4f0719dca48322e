#include "frontends/companions.h"

#include <algorithm>

#include "frontends/input.h"
#include "support/paths.h"

namespace npuc {
namespace {

bool IsCompanion(const fs::path& file) {
  constexpr std::string_view kStems[] = {
      "added_tokens", "chat_template",       "config",           "generation_config",
      "merges",       "preprocessor_config", "processor_config", "special_tokens_map",
      "spiece",       "tokenizer",           "tokenizer_config", "vocab"};
  constexpr std::string_view kExtensions[] = {".json", ".jinja", ".model", ".txt"};
  return file.extension() == ".tiktoken" ||
         (std::ranges::count(kStems, PathText(file.stem())) > 0 &&
          std::ranges::count(kExtensions, PathText(file.extension())) > 0);
}

// Hub repositories keep their exports in onnx/, with the tokenizer and config.json in its parent.
fs::path FolderOfCompanions(const fs::path& folder) {
  std::error_code error;
  const fs::path full = fs::weakly_canonical(folder / ".", error);
  const fs::path own = full.has_filename() ? full : full.parent_path();
  const bool is_below = own.filename() == "onnx" && !fs::exists(folder / "config.json", error) &&
                        !fs::exists(folder / "genai_config.json", error) &&
                        fs::exists(own.parent_path() / "config.json", error);
  return is_below ? own.parent_path() : folder;
}

}  // namespace

Status FindCompanions(const fs::path& model_folder, Source& source) {
  const fs::path folder = FolderOfCompanions(model_folder);
  ABSL_ASSIGN_OR_RETURN(const auto names, ListFiles(folder));
  for (const std::string& name : names) {
    if (!IsCompanion(name)) continue;
    ABSL_ASSIGN_OR_RETURN(source.companions.emplace_back(), ResolveInside(folder, name));
  }
  if (source.genai_config) return OkStatus();
  const ModelConfig config = ReadModelConfig(folder, source.warnings);
  source.context_length = config.context_length;
  source.tokens = config.tokens;
  return OkStatus();
}

}  // namespace npuc

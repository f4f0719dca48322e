#include "frontends/chat/folder.h"

#include <algorithm>

#include "frontends/chat/ends.h"
#include "frontends/chat/sampling.h"
#include "frontends/chat/templates.h"
#include "frontends/chat/tokenizer_files.h"
#include "frontends/input.h"
#include "ir/onnx/reader.h"
#include "support/paths.h"
#include "support/text.h"

namespace npuc {
namespace {

Status AddOtherModel(const fs::path& folder, const std::string& name, FileSet& files) {
  ABSL_RETURN_IF_ERROR(AddFile(folder, name, files));
  if (!name.ends_with(".onnx")) return OkStatus();
  ABSL_ASSIGN_OR_RETURN(const fs::path path, ResolveInside(folder, name));
  return ForEachDataFile(path, [&](const std::string& location) {
    return AddFile(folder, PathText(PathFromText(name).parent_path() / PathFromText(location)),
                   files);
  });
}

class SetupReader {
 public:
  SetupReader(FileSet files, std::vector<std::string>& warnings)
      : setup_{.files = std::move(files)},
        warnings_(warnings),
        config_(Lenient(setup_.files.Object("config.json"), Json::object())),
        generation_(Lenient(setup_.files.Object(kGenerationConfigFile), Json::object())) {}

  StatusOr<ChatSetup> Read(const Json& genai_config) && {
    const Json* type = FindMember(config_, {"model_type"});
    Tolerate(CompleteTokenizer(type && type->is_string() ? type->get<std::string>() : "",
                               setup_.files, warnings_));
    Tolerate(UnifyChatTemplate(setup_.files));
    const Json model = genai_config.value("model", Json::object());
    ReadTokens({model, generation_, config_.value("text_config", Json()), config_});

    // Before generation_config.json existed, config.json held these settings.
    const bool is_old = !setup_.files.Has(kGenerationConfigFile);
    setup_.sampling = ReadSampling(is_old ? config_ : generation_,
                                   is_old ? "config.json" : kGenerationConfigFile, warnings_);
    setup_.sampling.update(SamplingIn(genai_config.value("search", Json())));
    if (const Json* stated = FindMember(model, {"type"}); stated && stated->is_string())
      setup_.runtime_type = stated->get<std::string>();
    ABSL_RETURN_IF_ERROR(failure_);
    return std::move(setup_);
  }

 private:
  // The graph compiles without these files, so a damaged file is no reason to stop.
  void Tolerate(const Status& status) {
    if (status.ok()) return;
    if (!absl::IsInvalidArgument(status)) return failure_.Update(status);
    std::string warning = StrCat(
        "the context length, special tokens or chat template may be "
        "wrong, since a file cannot be read: ",
        status.message());
    if (std::ranges::count(warnings_, warning) == 0) warnings_.push_back(std::move(warning));
  }

  template <typename T>
  T Lenient(StatusOr<T> result, T fallback = {}) {
    Tolerate(result.status());
    return std::move(result).value_or(std::move(fallback));
  }

  // The first of `configs` counts most.
  void ReadTokens(const std::vector<Json>& configs) {
    SpecialTokens& tokens = setup_.tokens;
    const std::string begin = Lenient(SpecialText(setup_.files, "bos_token"));
    const std::string end = Lenient(SpecialText(setup_.files, "eos_token"));
    const std::string padding = Lenient(SpecialText(setup_.files, "pad_token"));
    const TokenIndex index = Lenient(TokenIndex::Of(setup_.files, {begin, end, padding}));
    const auto first = [&](std::string_view key, const std::string& text) {
      for (const Json& config : configs) {
        if (const auto ids = TokenIds(config, key); !ids.empty()) return std::optional(ids[0]);
      }
      return index.ids.contains(text) ? std::optional(index.ids.at(text)) : std::nullopt;
    };
    tokens.begin = first("bos_token_id", begin);
    tokens.padding = first("pad_token_id", padding);

    for (const Json& config : configs) {
      const bool is_overruled = !tokens.ends.empty();
      const std::vector<int64_t> ids = TokenIds(config, "eos_token_id");
      if (const Json* given = FindMember(config, {"eos_token_id"});
          given && given->size() != ids.size())
        warnings_.emplace_back("an eos_token_id that is no token's number is left out");
      for (const int64_t id : ids) {
        if (!is_overruled || !IsStaleDefault(id, index)) tokens.AddEnd(id);
      }
    }
    if (index.ids.contains(end)) tokens.AddEnd(index.ids.at(end));
    // Many base models have such tokens too, so only the template shows that they end turns.
    const std::string chat = Lenient(FindChatTemplate(setup_.files));
    for (const std::string_view text :
         EndsOfTurns([&](std::string_view each) { return index.ids.contains(each); })) {
      if (chat.find(text) != std::string::npos) tokens.AddEnd(index.ids.find(text)->second);
    }
  }

  // transformers writes Llama 2's end token into a config that names none. In most other
  // vocabularies that id is an ordinary character.
  static bool IsStaleDefault(int64_t id, const TokenIndex& index) {
    constexpr int64_t kLlama2End = 2;
    return id == kLlama2End && !index.added.empty() && !index.added.contains(id);
  }

  ChatSetup setup_;
  std::vector<std::string>& warnings_;
  Status failure_;
  Json config_;
  Json generation_;
};

}  // namespace

Status AddFile(const fs::path& folder, const std::string& name, FileSet& files) {
  ABSL_ASSIGN_OR_RETURN(const fs::path path, ResolveInside(folder, name));
  ABSL_ASSIGN_OR_RETURN(auto file, OpenModelFile(path));
  // An editor on Windows may have added a byte order mark, which transformers cannot read.
  const bool is_text = name.ends_with(".json") || name.ends_with(".txt");
  std::string start(is_text ? std::min<uint64_t>(file->size(), 3) : 0, '\0');
  ABSL_RETURN_IF_ERROR(file->ReadAt(0, WritableBytes(start)));
  const uint64_t mark = start.size() - WithoutBom(start).size();
  const auto size = static_cast<int64_t>(file->size() - mark);
  files.Put(PathText(path.lexically_relative(folder)),
            Tensor::FromFile(DType::kUint8, {size}, std::move(file), mark));
  return OkStatus();
}

bool IsChatFile(const fs::path& file) {
  constexpr std::string_view kStems[] = {
      "added_tokens", "chat_template",      "config",           "generation_config",
      "merges",       "special_tokens_map", "spiece",           "tekken",
      "tokenizer",    "tokenizer_config",   "tokenizer_module", "vocab"};
  constexpr std::string_view kExtensions[] = {".json", ".jinja", ".model", ".txt"};
  const std::string stem = PathText(file.stem());
  return file.extension() == ".tiktoken" || IsMistralSentencePiece(PathText(file)) ||
         ((std::ranges::count(kStems, stem) > 0 || stem.ends_with("processor_config")) &&
          std::ranges::count(kExtensions, PathText(file.extension())) > 0);
}

Status AddChatFiles(const fs::path& folder, FileSet& files) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> names, ListFiles(folder));
  for (const std::string& name : names) {
    if (IsChatFile(PathFromText(name))) ABSL_RETURN_IF_ERROR(AddFile(folder, name, files));
  }
  std::error_code ignored;
  if (!fs::is_directory(folder / kNamedTemplatesFolder, ignored)) return OkStatus();
  ABSL_ASSIGN_OR_RETURN(const auto templates, ListFiles(folder / kNamedTemplatesFolder));
  for (const std::string& name : templates) {
    if (name.ends_with(".jinja"))
      ABSL_RETURN_IF_ERROR(AddFile(folder, StrCat(kNamedTemplatesFolder, name), files));
  }
  return OkStatus();
}

std::vector<std::pair<std::string, std::string>> OtherModelFiles(const Json& genai_config) {
  std::vector<std::pair<std::string, std::string>> files;
  const Json models = genai_config.value("model", Json::object());
  for (const auto& [part, entry] : models.items()) {
    if (part == "decoder" || !entry.is_object()) continue;
    for (const auto& [key, name] : entry.items()) {
      if (key.ends_with("filename") && name.is_string() && !name.get<std::string>().empty())
        files.emplace_back(part, name);
    }
  }
  return files;
}

Status AddOtherModels(const fs::path& folder, const Json& genai_config, FileSet& files) {
  for (const auto& [part, name] : OtherModelFiles(genai_config)) {
    ABSL_RETURN_IF_ERROR(
        Within(AddOtherModel(folder, name, files), "the ", part, " model of genai_config.json"));
  }
  return OkStatus();
}

StatusOr<ChatSetup> ReadChatSetup(FileSet files, const Json& genai_config,
                                  std::vector<std::string>& warnings) {
  return SetupReader(std::move(files), warnings).Read(genai_config);
}

}  // namespace npuc

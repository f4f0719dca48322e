// Small files come first and weights last, so a snapshot that has the weights is whole.
#include "frontends/hub/fetch.h"

#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "frontends/attribution.h"
#include "frontends/chat/folder.h"
#include "frontends/chat/templates.h"
#include "frontends/checkpoint/adapter.h"
#include "frontends/checkpoint/mistral_format.h"
#include "frontends/checkpoint/safetensors.h"
#include "frontends/encoder/modules.h"
#include "frontends/gguf/container.h"
#include "frontends/hub/snapshot.h"
#include "ir/onnx/reader.h"
#include "support/paths.h"

namespace npuc::hub {
namespace {

// Only weights may be larger than the largest file that npuc reads whole.
uint64_t LimitFor(const fs::path& file) {
  return IsChatFile(file.filename()) || file.extension() == ".json" ? kLargestJsonFile : UINT64_MAX;
}

// A folder of the repository.
class Folder {
 public:
  Folder(const Snapshot& snapshot, fs::path path) : snapshot_(snapshot), path_(std::move(path)) {}

  fs::path OnDisk() const {
    return path_.empty() ? snapshot_.folder() : snapshot_.folder() / path_;
  }

  Status FetchChatFiles() const {
    ABSL_RETURN_IF_ERROR(
        FetchEach([](const std::string& name) { return IsChatFile(PathFromText(name)); }));
    return Folder(snapshot_, path_ / absl::StripSuffix(kNamedTemplatesFolder, "/"))
        .FetchEach([](const std::string& name) { return name.ends_with(".jinja"); });
  }

  // The model card and the licence, here and in the folders above.
  Status FetchTerms() const {
    ABSL_RETURN_IF_ERROR(FetchEach(
        [](const std::string& name) { return name == kModelCardFile || IsLicenceFile(name); }));
    return path_.empty() ? OkStatus() : Folder(snapshot_, path_.parent_path()).FetchTerms();
  }

  // The files of sentence-transformers, here or in the folder above.
  Status FetchModules() const {
    if (!Has(kModulesFile))
      return path_.empty() ? OkStatus() : Folder(snapshot_, path_.parent_path()).FetchModules();
    for (const char* name : {kModulesFile, kSentenceConfigFile, kTransformerConfigFile})
      ABSL_RETURN_IF_ERROR(Fetch(name));
    for (const std::string& module :
         ModulePaths(ReadFile(OnDisk() / kModulesFile, kMiB).value_or(""))) {
      for (const char* name : {"config.json", "model.safetensors", kTransformerConfigFile})
        ABSL_RETURN_IF_ERROR(Fetch(StrCat(module, "/", name)));
    }
    return OkStatus();
  }

  Status FetchAdapter() const {
    ABSL_RETURN_IF_ERROR(Fetch(kAdapterConfigFile));
    return Fetch(kAdapterWeightsFile);
  }

  Status FetchCheckpoint(const std::string& file) const {
    ABSL_RETURN_IF_ERROR(FetchChatFiles());
    ABSL_RETURN_IF_ERROR(FetchAdapter());
    ABSL_RETURN_IF_ERROR(Fetch("hf_quant_config.json"));
    // Mistral's own format has consolidated.safetensors, or shards of that name with an index.
    if (file.starts_with("consolidated")) ABSL_RETURN_IF_ERROR(Fetch(kMistralParamsFile));
    const std::optional<std::string> index = ShardIndexOf(file);
    if (!index) return Fetch(file);
    ABSL_RETURN_IF_ERROR(Fetch(*index));
    ABSL_ASSIGN_OR_RETURN(const std::set<std::string> shards, ListShards(OnDisk(), *index));
    for (const std::string& shard : shards) ABSL_RETURN_IF_ERROR(Fetch(shard));
    return OkStatus();
  }

  Status FetchGguf(const std::string& file) const {
    const std::string first = NameOfPart(file, 0).value_or(file);
    return FetchEach(
        [&](const std::string& name) { return NameOfPart(name, 0).value_or(name) == first; });
  }

  // Without a `file`, the decoder is the one that genai_config.json names, or else the only model.
  Status FetchExport(const std::string& file) const {
    if (path_.filename() == "onnx")
      ABSL_RETURN_IF_ERROR(Folder(snapshot_, path_.parent_path()).FetchChatFiles());
    ABSL_RETURN_IF_ERROR(FetchChatFiles());
    ABSL_RETURN_IF_ERROR(Fetch("genai_config.json"));
    const std::string text =
        ReadFile(OnDisk() / "genai_config.json", kLargestJsonFile).value_or("");
    const Json config = ParseJsonObject(text).value_or(Json::object());
    for (const auto& [part, name] : OtherModelFiles(config))
      ABSL_RETURN_IF_ERROR(FetchWithData(name));
    if (!file.empty()) return FetchWithData(file);
    if (const Json* named = FindMember(config, {"model", "decoder", "filename"});
        named && named->is_string())
      return FetchWithData(named->get<std::string>());
    std::vector<std::string> models = Names();
    std::erase_if(models, [](const std::string& name) { return !name.ends_with(".onnx"); });
    if (models.size() == 1) return FetchWithData(models[0]);
    return BadInput("it holds ", models.size(), " .onnx files; name the one to use");
  }

  // The files that a chat needs, and that the repository may have although the snapshot does not.
  std::vector<std::string> UncachedChatFiles() const {
    const auto has_any = [&](std::initializer_list<std::string_view> names) {
      return std::ranges::any_of(names, [&](std::string_view name) { return Has(name); });
    };
    const std::string text =
        ReadFile(OnDisk() / kTokenizerConfigFile, kLargestJsonFile).value_or("");
    const bool has_template = has_any({"chat_template.json"}) ||
                              ParseJsonObject(text).value_or(Json()).contains("chat_template");
    std::vector<std::string> names = {kTokenizerConfigFile};
    if (!has_any({"tokenizer.model", "tekken.json"}) && !(Has("vocab.json") && Has("merges.txt")))
      names.insert(names.begin(), kTokenizerFile);
    if (Has(kModulesFile)) {
      names.insert(names.end(), {kSentenceConfigFile, kTransformerConfigFile});
    } else {
      if (!has_template) names.emplace_back(kTemplateFile);
      if (!Has("genai_config.json")) names.emplace_back(kGenerationConfigFile);
    }
    std::erase_if(names, [&](const std::string& name) { return !snapshot_.MayMiss(PathOf(name)); });
    return names;
  }

  // The folder that has the tokenizer. An export in onnx/ shares that of the folder above.
  Folder ForChat() const {
    const bool shares = path_.filename() == "onnx" && !Has(kTokenizerFile);
    return {snapshot_, shares ? path_.parent_path() : path_};
  }

 private:
  std::string PathOf(std::string_view name) const {
    return PathText((path_ / PathFromText(name)).lexically_normal());
  }

  bool Has(std::string_view name) const { return snapshot_.Has(PathOf(name)); }

  std::vector<std::string> Names() const { return snapshot_.FilesIn(PathText(path_)); }

  Status Fetch(std::string_view name) const {
    return snapshot_.Fetch(PathOf(name), LimitFor(PathFromText(name)));
  }

  Status FetchEach(absl::FunctionRef<bool(const std::string&)> is_wanted) const {
    for (const std::string& name : Names()) {
      if (is_wanted(name)) ABSL_RETURN_IF_ERROR(Fetch(name));
    }
    return OkStatus();
  }

  // A model that is missing is left to its reader to explain.
  Status FetchWithData(const std::string& name) const {
    ABSL_RETURN_IF_ERROR(Fetch(name));
    const StatusOr<fs::path> model = ResolveInside(OnDisk(), name);
    if (!model.ok() || !name.ends_with(".onnx")) return OkStatus();
    return ForEachDataFile(*model, [&](const std::string& location) {
      return Fetch(PathText(PathFromText(name).parent_path() / PathFromText(location)));
    });
  }

  const Snapshot& snapshot_;
  fs::path path_;
};

StatusOr<Input> Finished(const Name& name, const Snapshot& snapshot, const Folder& folder,
                         Input input) {
  ABSL_RETURN_IF_ERROR(snapshot.Finish());
  input.folder = folder.OnDisk();
  input.provenance = {name.repository, snapshot.commit(), name.path};
  return input;
}

}  // namespace

StatusOr<Input> FetchModel(const std::string& text) {
  ABSL_ASSIGN_OR_RETURN(const Name name, Name::Parse(text));
  ABSL_ASSIGN_OR_RETURN(const Snapshot snapshot, Within(Snapshot::Open(name), text));
  const bool is_file = snapshot.Has(name.path);
  if (!is_file && !name.path.empty() && snapshot.FilesIn(name.path).empty() &&
      snapshot.FilesIn(name.path + "/onnx").empty()) {
    return BadInput(text, ": the repository has no such file, and no such folder with files");
  }
  // The choice is made among names that start with hf://, so that its messages show those.
  const std::string root = "hf://" + name.repository;
  const auto within = [&](const fs::path& path) {
    return std::string(absl::StripPrefix(PathText(path).substr(root.size()), "/"));
  };
  const auto list = [&](const fs::path& folder) { return snapshot.FilesIn(within(folder)); };
  ABSL_ASSIGN_OR_RETURN(
      Input input,
      Input::Choose(PathFromText(name.path.empty() ? root : StrCat(root, "/", name.path)), !is_file,
                    list));
  const Folder folder(snapshot, PathFromText(within(input.folder)));
  ABSL_RETURN_IF_ERROR(Within(folder.FetchTerms(), text));
  if (input.kind != Input::Kind::kGguf) ABSL_RETURN_IF_ERROR(Within(folder.FetchModules(), text));
  ABSL_RETURN_IF_ERROR(Within(input.kind == Input::Kind::kCheckpoint
                                  ? folder.FetchCheckpoint(input.file)
                              : input.kind == Input::Kind::kGguf ? folder.FetchGguf(input.file)
                                                                 : folder.FetchExport(input.file),
                              text));
  if (const auto names = input.kind == Input::Kind::kGguf ? std::vector<std::string>()
                                                          : folder.ForChat().UncachedChatFiles();
      !names.empty()) {
    input.warnings.push_back(
        StrCat("the cache has no ", absl::StrJoin(names, ", "), ", which ", text,
               " may have; the bundle may then lack its tokenizer, its chat template or its end "
               "of turn. Compile once with the hub in reach"));
  }
  return Finished(name, snapshot, folder, input);
}

StatusOr<Input> FetchAdapter(const std::string& text) {
  ABSL_ASSIGN_OR_RETURN(const Name name, Name::Parse(text));
  ABSL_ASSIGN_OR_RETURN(const Snapshot snapshot, Within(Snapshot::Open(name), text));
  if (!snapshot.Has(PathText(PathFromText(name.path) / kAdapterWeightsFile)))
    return BadInput(text, " has no ", kAdapterWeightsFile);
  const Folder folder(snapshot, PathFromText(name.path));
  ABSL_RETURN_IF_ERROR(Within(folder.FetchTerms(), text));
  ABSL_RETURN_IF_ERROR(Within(folder.FetchChatFiles(), text));
  ABSL_RETURN_IF_ERROR(Within(folder.FetchAdapter(), text));
  return Finished(name, snapshot, folder, {Input::Kind::kCheckpoint});
}

}  // namespace npuc::hub

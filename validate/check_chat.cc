#include "validate/check_chat.h"

#include <absl/hash/hash.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "exec/chat_trial.h"
#include "frontends/chat/jinja/portable.h"
#include "frontends/chat/padding.h"
#include "frontends/chat/portable/portable.h"
#include "frontends/chat/sampling.h"
#include "frontends/chat/templates.h"
#include "ir/attributes.h"
#include "ir/type.h"
#include "support/json_scan.h"
#include "support/paths.h"
#include "support/text.h"

namespace npuc {
namespace {

// A hash of each top-level member of a JSON file, whatever its white space and its order of keys.
StatusOr<std::map<std::string, size_t>> HashMembers(const FileSet& files, const std::string& name) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, files.Text(name));
  std::map<std::string, size_t> hashes;
  const auto add = [&](JsonPath path, const Json& value) {
    if (path.empty() || value.is_null()) return true;
    size_t hash = value.is_number() ? absl::HashOf(value.get<double>()) : std::hash<Json>()(value);
    for (const JsonStep& step : path) hash = absl::HashOf(hash, step.key, step.index);
    hashes[path[0].key] += hash;
    return true;
  };
  ABSL_RETURN_IF_ERROR(Within(ScanJson(text, add), name));
  return hashes;
}

// A pipeline has a type of its own, and a padding token that its target chooses and checks.
bool IsPipeline(const Json& model) { return FindMember(model, {"decoder", "pipeline"}) != nullptr; }

class ChatCheck {
 public:
  ChatCheck(const FileSet& bundle, const ChatSetup& source, bool is_complete)
      : bundle_(bundle), portable_(bundle), source_(source), is_complete_(is_complete) {}

  Status Run(Validation& validation) && {
    std::vector<std::string> known_from_build;
    ABSL_RETURN_IF_ERROR(MakeChatPortable(portable_, known_from_build));
    ABSL_RETURN_IF_ERROR(CompareSettings());
    ABSL_RETURN_IF_ERROR(CompareTemplates());
    for (const auto& [name, bytes] : source_.files.all())
      ABSL_RETURN_IF_ERROR(CompareFile(name, bytes));
    if (bundle_.Has(kTokenizerFile) && !source_.files.Has(kTokenizerFile))
      Fail("the bundle has a tokenizer.json, and the source has none");
    result_.summary = StrCat(Plural(source_.tokens.ends.size(), "end token"), ", ",
                             Plural(source_.sampling.size(), "sampling setting"), ", ",
                             Plural(source_.files.all().size(), "file"));
    validation.checks.push_back(std::move(result_));
    if (!gaps_.empty()) {
      validation.notes.push_back(
          StrCat("an earlier release wrote the bundle; build it again, since ",
                 absl::StrJoin(gaps_, ", and ")));
    }
    return OkStatus();
  }

 private:
  void Fail(std::string message) { result_.failures.push_back({std::move(message)}); }

  // `is_omission` marks a difference that the first releases made by leaving something out.
  void Differ(bool is_omission, std::string message) {
    if (is_omission && !is_complete_) return gaps_.push_back(std::move(message));
    Fail(std::move(message));
  }

  Status CompareSettings() {
    const bool is_for_genai = bundle_.Has(std::string(kGenaiConfigFile));
    const std::string file(is_for_genai ? kGenaiConfigFile : kGenerationConfigFile);
    ABSL_ASSIGN_OR_RETURN(const Json config, bundle_.Object(file));
    const Json model = is_for_genai ? config.value("model", Json()) : config;
    CompareTokens(model, file);

    const Json sampling = SamplingIn(is_for_genai ? config.value("search", Json()) : config);
    for (const auto& [key, usual] : DefaultSampling().items()) {
      const Json actual = sampling.value(key, usual);
      const Json expected = source_.sampling.value(key, usual);
      // generation_config.json also keeps the settings that onnxruntime-genai cannot follow.
      const bool is_kept = !is_for_genai && !source_.sampling.contains(key) &&
                           SamplingIn(source_.files.Object(file).value_or(Json())).contains(key);
      if (actual == expected || is_kept) continue;
      Differ(
          !sampling.contains(key) || (key == "top_k" && (actual <= 0 || actual > expected)),
          StrCat(file, " has ", key, " ", actual.dump(), ", but the source has ", expected.dump()));
    }
    const Json* type = FindMember(model, {"type"});
    const std::string expected = source_.runtime_type.empty() ? "decoder" : source_.runtime_type;
    if (is_for_genai && type && *type != expected && !IsPipeline(model)) {
      Differ(*type == "decoder", StrCat(file, " has the model type ", type->dump(),
                                        ", but the source needs ", expected));
    }
    return OkStatus();
  }

  void CompareTokens(const Json& config, const std::string& file) {
    Json stated = Json::object();
    source_.tokens.WriteTo(stated);
    const Json* pad_id = FindMember(config, {"pad_token_id"});
    const bool has_own_padding = IsPipeline(config) || (pad_id && *pad_id == kUnusedPadId);
    for (const char* key : {"eos_token_id", "bos_token_id", "pad_token_id"}) {
      Ints actual = TokenIds(config, key);
      Ints expected = TokenIds(stated, key);
      for (Ints* ids : {&actual, &expected}) {
        std::ranges::sort(*ids);
        ids->erase(std::ranges::unique(*ids).begin(), ids->end());
      }
      const bool is_padding = std::string_view(key) == "pad_token_id";
      // Such a pad id cannot serve as the end token of a source that has none.
      if (std::string_view(key) == "eos_token_id" && expected.empty() && has_own_padding) continue;
      if (actual == expected || (is_padding && (expected.empty() || has_own_padding))) continue;
      Differ(is_padding || std::ranges::includes(expected, actual),
             StrCat(file, " has ", key, " ", ToString(actual), ", but the source has ",
                    ToString(expected)));
    }
  }

  Status CompareTemplates() {
    ABSL_ASSIGN_OR_RETURN(const std::string expected, FindChatTemplate(source_.files));
    ABSL_ASSIGN_OR_RETURN(const std::string actual, FindChatTemplate(portable_));
    // Another release may rewrite the same template in other words.
    if (jinja::ChecksumOfSource(actual) != jinja::ChecksumOfSource(expected)) {
      Fail("the chat template is not the source's");
      return OkStatus();
    }
    if (actual != expected) {
      ABSL_ASSIGN_OR_RETURN(const std::vector<TriedChat> own, TryChats(portable_));
      ABSL_ASSIGN_OR_RETURN(const std::vector<TriedChat> wanted, TryChats(source_.files));
      if (own != wanted) Fail("the chat template gives other prompts than the source's");
    }
    ABSL_ASSIGN_OR_RETURN(const std::string stored, FindChatTemplate(bundle_));
    if (WithoutProbeAnswers(stored) != actual)
      gaps_.emplace_back("the runtime may misread the chat template");
    ABSL_ASSIGN_OR_RETURN(const Json config, bundle_.Object(kTokenizerConfigFile));
    if (const Json* own = FindMember(config, {"chat_template"}); own && *own != stored) {
      Differ(true, "onnxruntime-genai would take another chat template from tokenizer_config.json");
    }
    return OkStatus();
  }

  Status CompareFile(const std::string& name, const Tensor& bytes) {
    // The settings of these files have been compared by their meaning.
    if (name == "config.json" || name == kGenerationConfigFile ||
        name.starts_with("chat_template."))
      return OkStatus();
    const bool is_stale =
        portable_.Has(name) && name != kTokenizerConfigFile &&
        (!bundle_.Has(name) || !HaveSameBytes(bundle_.all().at(name), portable_.all().at(name)));
    if (is_stale)
      gaps_.push_back(StrCat("onnxruntime-genai may split texts wrongly without today's ", name));
    if (!portable_.Has(name)) {
      Differ(true, StrCat("the bundle lacks ", name));
    } else if (HaveSameBytes(portable_.all().at(name), bytes)) {
      return OkStatus();
    } else if (name.ends_with(".json")) {
      return CompareMembers(name);
    } else {
      Fail(StrCat(name, " is not the source's"));
    }
    return OkStatus();
  }

  Status CompareMembers(const std::string& name) {
    ABSL_ASSIGN_OR_RETURN(auto actual, HashMembers(portable_, name));
    ABSL_ASSIGN_OR_RETURN(auto expected, HashMembers(source_.files, name));
    for (const std::string& key : std::views::keys(actual)) expected.try_emplace(key);
    for (const auto& [key, hash] : expected) {
      if (actual[key] == hash || (name == kTokenizerConfigFile && key == "chat_template")) continue;
      Differ(key == "tokenizer_class" || key == "added_tokens",
             StrCat("in ", name, ", ", key, " is not the source's"));
    }
    return OkStatus();
  }

  const FileSet& bundle_;
  // The bundle's files as a build of today would rewrite them, which is how the source's are.
  FileSet portable_;
  const ChatSetup& source_;
  bool is_complete_;
  CheckResult result_{"chat"};
  std::vector<std::string> gaps_;
};

}  // namespace

StatusOr<FileSet> ListedFiles(const fs::path& folder, const Manifest& manifest) {
  FileSet files;
  for (const WrittenFile& listed : manifest.files) {
    ABSL_ASSIGN_OR_RETURN(const fs::path path, ResolveInside(folder, listed.path));
    ABSL_ASSIGN_OR_RETURN(auto file, File::Open(path));
    const auto size = static_cast<int64_t>(file->size());
    files.Put(listed.path, Tensor::FromFile(DType::kUint8, {size}, std::move(file), 0));
  }
  return files;
}

Status CheckChat(const fs::path& folder, const Manifest& manifest, const ChatSetup& source,
                 Validation& validation) {
  const StatusOr<FileSet> files = ListedFiles(folder, manifest);
  const Status status =
      files.ok() ? ChatCheck(*files, source, manifest.options.completes_chat).Run(validation)
                 : files.status();
  return status.ok() ? status : validation.RecordUnfinished("chat", status);
}

}  // namespace npuc

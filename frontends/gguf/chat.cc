#include "frontends/gguf/chat.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>

#include "frontends/chat/ends.h"
#include "frontends/chat/sampling.h"
#include "frontends/chat/templates.h"
#include "frontends/chat/vocabulary.h"
#include "frontends/gguf/dialects.h"
#include "frontends/gguf/settings.h"

namespace npuc {
namespace {

using Kind = Token::Kind;

template <typename T>
std::span<const T> ListOf(const std::map<std::string, std::vector<T>>& lists,
                          std::string_view key) {
  const auto found = lists.find(StrCat("tokenizer.ggml.", key));
  return found == lists.end() ? std::span<const T>() : found->second;
}

class VocabularyReader {
 public:
  explicit VocabularyReader(const GgufFile& file)
      : file_(file), keys_(file.metadata.Prefixed("tokenizer.ggml.")) {}

  StatusOr<Vocabulary> Read(SpecialTokens& special) && {
    ReadTokens();
    ABSL_RETURN_IF_ERROR(keys_.status());
    if (vocabulary_.tokens.empty()) return std::move(vocabulary_);
    if (keys_.Text("model") == "gpt2") {
      ReadByteLevel();
    } else if (keys_.Text("model") == "gemma4" || keys_.Text("pre", "") == "gemma4") {
      ReadMerges();
      vocabulary_.adds_begin = true;
    } else if (keys_.Text("model") == "llama") {
      // Early files state no ids for their special tokens, and use SentencePiece's default ids.
      vocabulary_.unknown = Valid(0);
      vocabulary_.begin = Valid(1);
      vocabulary_.end = Valid(2);
      vocabulary_.adds_space = keys_.Flag("add_space_prefix", !IsOllamasGemma(file_));
      vocabulary_.adds_begin = true;
    } else {
      keys_.Refuse("model", "npuc writes only gpt2, llama and gemma4 tokenizers");
    }
    for (const auto& [role, id] : {std::pair{"bos_token_id", &vocabulary_.begin},
                                   {"eos_token_id", &vocabulary_.end},
                                   {"unknown_token_id", &vocabulary_.unknown},
                                   {"padding_token_id", &vocabulary_.padding}}) {
      if (const std::vector<double> ids = IdsOf(role); !ids.empty()) *id = Valid(ids[0]);
    }
    vocabulary_.adds_begin = keys_.Flag("add_bos_token", vocabulary_.adds_begin);
    vocabulary_.adds_end = keys_.Flag("add_eos_token");
    special = {.begin = vocabulary_.begin, .padding = vocabulary_.padding};
    FindEnds(special);
    StripAfterMarkers();
    ABSL_RETURN_IF_ERROR(keys_.status());
    return std::move(vocabulary_);
  }

 private:
  void ReadTokens() {
    const auto texts = ListOf(file_.string_lists, "tokens");
    const auto kinds = ListOf(file_.number_lists, "token_type");
    const auto scores = ListOf(file_.number_lists, "scores");
    for (const auto& [key, numbers] : {std::pair{"token_type", kinds}, {"scores", scores}}) {
      if (!texts.empty() && !numbers.empty() && numbers.size() != texts.size())
        return keys_.Refuse(key, "it must have a number for each token");
    }
    vocabulary_.tokens.reserve(texts.size());
    for (size_t id = 0; id < texts.size(); ++id) {
      Token& token = vocabulary_.tokens.emplace_back(texts[id]);
      if (!scores.empty()) token.score = static_cast<float>(std::clamp(scores[id], -1e30, 1e30));
      if (!kinds.empty())
        token.kind = kinds[id] >= 1 && kinds[id] <= 6 ? Kind(int(kinds[id])) : Kind::kUnused;
    }
  }

  void ReadByteLevel() {
    vocabulary_.split = FindWordSplit(NameOfSplit());
    if (!vocabulary_.split) {
      return keys_.Refuse("pre",
                          StrCat("npuc knows how to split words only for ", WordSplitNames()));
    }
    vocabulary_.adds_begin = vocabulary_.split->adds_bos;
    ReadMerges();
  }

  // Ollama writes "default" for a split that it does not recognize, and then goes by the
  // architecture.
  std::string NameOfSplit() const {
    static const std::map<std::string, std::string> usual = {
        {"qwen2", "qwen2"},   {"qwen25vl", "qwen2"},  {"qwen3", "qwen2"}, {"qwen3moe", "qwen2"},
        {"qwen3vl", "qwen2"}, {"mistral3", "tekken"}, {"olmo3", "dbrx"}};
    const std::string name = keys_.Text("pre", "default");
    const auto found = usual.find(file_.metadata.Text(kArchitectureKey, ""));
    return name == "default" && found != usual.end() ? found->second : name;
  }

  void ReadMerges() {
    const auto merges = ListOf(file_.string_lists, "merges");
    vocabulary_.merges.assign(merges.begin(), merges.end());
  }

  std::optional<int64_t> Valid(double id) const {
    if (!(id >= 0 && id < static_cast<double>(vocabulary_.tokens.size()))) return std::nullopt;
    return static_cast<int64_t>(id);
  }

  // The key holds one id or a list.
  std::vector<double> IdsOf(std::string_view key) const {
    const auto list = ListOf(file_.number_lists, key);
    if (!list.empty() || !keys_.Has(key)) return {list.begin(), list.end()};
    return {static_cast<double>(keys_.Integer(key))};
  }

  // The same tokens at which llama.cpp and Ollama stop, apart from those for filling in code.
  void FindEnds(SpecialTokens& special) {
    if (vocabulary_.end) special.AddEnd(*vocabulary_.end);
    for (const char* key : {"eos_token_id", "eos_token_ids", "eot_token_id", "eom_token_id"}) {
      for (const double id : IdsOf(key)) {
        if (Valid(id)) special.AddEnd(*Valid(id));
      }
    }
    const auto has = [&](std::string_view text) { return vocabulary_.IdOf(text).has_value(); };
    for (const std::string_view text : EndsOfTurns(has)) {
      // Many converters have typed these tokens wrongly.
      const int64_t id = *vocabulary_.IdOf(text);
      vocabulary_.tokens[id].kind = Kind::kControl;
      special.AddEnd(id);
    }
    // These texts are also ordinary tokens of some vocabularies.
    for (const std::string_view text : {"</s>", "<eos>", "[EOS]"}) {
      const std::optional<int64_t> id = vocabulary_.IdOf(text);
      if (id && vocabulary_.tokens[*id].kind == Kind::kControl) special.AddEnd(*id);
    }
  }

  // Phi-3's markers swallow the white space after them. GGUF has no key for that, so llama.cpp
  // goes by the model's name.
  void StripAfterMarkers() {
    const std::string name = absl::AsciiStrToLower(file_.metadata.Text("general.name", ""));
    if (!absl::StrContains(name, "phi-3") && !absl::StrContains(name, "phi3")) return;
    for (Token& token : vocabulary_.tokens) {
      token.strips_right = token.is_added() && token.text != "<unk>" && token.text != "<s>" &&
                           token.text != "<|endoftext|>";
    }
  }

  const GgufFile& file_;
  Keys keys_;
  Vocabulary vocabulary_;
};

Json ReadSamplingKeys(const Keys& metadata, std::vector<std::string>& warnings) {
  constexpr std::string_view kPrefix = "general.sampling.";
  const std::map<std::string, std::string> renamed = {{"temp", "temperature"},
                                                      {"penalty_repeat", "repetition_penalty"}};
  Json stated = Json::object();
  for (const std::string& name : metadata.Prefixed(kPrefix).names())
    stated[renamed.contains(name) ? renamed.at(name) : name] =
        metadata.json()[StrCat(kPrefix, name)];
  Json sampling = ReadSampling(stated, "the GGUF file", warnings);
  // llama.cpp always samples, unless the temperature is 0.
  if (!sampling.empty()) sampling["do_sample"] = sampling.value("temperature", 1.0) > 0;
  return sampling;
}

}  // namespace

StatusOr<ChatSetup> ReadChatSetup(const GgufFile& file, int64_t vocabulary_size,
                                  std::vector<std::string>& warnings) {
  ChatSetup setup{.sampling = ReadSamplingKeys(file.metadata, warnings)};
  ABSL_ASSIGN_OR_RETURN(const Vocabulary vocabulary, VocabularyReader(file).Read(setup.tokens));
  if (vocabulary.tokens.empty()) {
    warnings.emplace_back("the file has no vocabulary, so the bundle has no tokenizer");
    return setup;
  }
  if (std::ssize(vocabulary.tokens) > vocabulary_size) {
    warnings.push_back(StrCat("the tokenizer has ", vocabulary.tokens.size(),
                              " tokens, but the model takes only the first ", vocabulary_size));
  }

  Json config = Json::object();
  if (const std::string text = file.metadata.Text("tokenizer.chat_template", ""); !text.empty()) {
    config["chat_template"] = text;
    setup.files.Put(kTemplateFile, text);
  } else if (setup.tokens.ends.size() > 1) {
    warnings.emplace_back(
        "the file has an end of turn but no chat template; Ollama keeps its own in another file");
  }
  const Keys named = file.metadata.Prefixed("tokenizer.chat_template.");
  for (const std::string& name : named.names())
    ABSL_RETURN_IF_ERROR(PutNamedTemplate(name, named.Text(name), setup.files));
  PutTokenizer(vocabulary, std::move(config), setup.files);
  ABSL_RETURN_IF_ERROR(file.metadata.status());
  return setup;
}

}  // namespace npuc

// What a model needs, besides its graph, in order to talk. Every front end fills this description,
// every target writes it, and validation compares a bundle's with the source's.
#pragma once

#include <map>

#include "ir/tensor.h"
#include "support/json.h"

namespace npuc {

inline constexpr const char* kTokenizerFile = "tokenizer.json";
inline constexpr const char* kTokenizerConfigFile = "tokenizer_config.json";
// Only onnxruntime-genai reads this file. Its keys override those of kTokenizerConfigFile.
inline constexpr const char* kGenaiTokenizerConfigFile = "tokenizer_module.json";
inline constexpr const char* kTemplateFile = "chat_template.jinja";
inline constexpr const char* kGenerationConfigFile = "generation_config.json";

// The contents of files, as lazy bytes, by their paths in a bundle.
class FileSet {
 public:
  void Put(const std::string& name, Tensor bytes) { all_.insert_or_assign(name, std::move(bytes)); }
  void Put(const std::string& name, std::string text);
  void Remove(const std::string& name) { all_.erase(name); }
  bool Has(const std::string& name) const { return all_.contains(name); }
  const std::map<std::string, Tensor>& all() const { return all_; }

  // A missing file reads as empty. Errors name the file.
  StatusOr<std::string> Text(const std::string& name) const;
  StatusOr<Json> Object(const std::string& name) const;

 private:
  std::map<std::string, Tensor> all_;
};

struct SpecialTokens {
  // Does nothing if `id` is an end already.
  void AddEnd(int64_t id);
  // Sets bos_token_id, eos_token_id and pad_token_id, as far as they are known.
  void WriteTo(Json& config) const;

  std::optional<int64_t> begin;
  // Each of these tokens stops generation.
  std::vector<int64_t> ends;
  std::optional<int64_t> padding;
};

struct ChatSetup {
  // Drops the end tokens, and lowers the top_k, that a model with `size` logits cannot have.
  void FitToVocabulary(int64_t size, std::vector<std::string>& warnings);

  SpecialTokens tokens;
  // The settings of sampling.h that the model states.
  Json sampling = Json::object();
  // The model.type without which onnxruntime-genai would run the model wrongly. Empty if any will
  // do.
  std::string runtime_type;
  // The tokenizer, the chat template, the configs, and the other models of a multimodal folder.
  FileSet files;
};

// The token ids under `key`, which holds one id or a list.
std::vector<int64_t> TokenIds(const Json& config, std::string_view key);

}  // namespace npuc

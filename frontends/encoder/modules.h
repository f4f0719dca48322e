// The files with which sentence-transformers makes a model of a checkpoint.
#pragma once

#include "frontends/encoder/encoder.h"
#include "support/system.h"

namespace npuc {

inline constexpr char kModulesFile[] = "modules.json";
inline constexpr char kSentenceConfigFile[] = "config_sentence_transformers.json";
inline constexpr char kTransformerConfigFile[] = "sentence_bert_config.json";
// Where the first releases kept the checkpoint.
inline constexpr char kTransformerFolder[] = "0_Transformer";

struct SentenceModules {
  // A file that is missing says nothing. `checkpoint` is the folder of the weights, which is `root`
  // or lies in it.
  static StatusOr<SentenceModules> Read(const fs::path& root, const fs::path& checkpoint);

  EncoderHead head = {};
  // `max_tokens` is 0 if the files do not state it.
  EncoderSetup setup = {};
  // The score is the logit of the first of these tokens, less that of any second.
  std::vector<int32_t> scored_tokens = {};
  bool lowercases = false;
  std::optional<ChatFormat> chat = {};
};

// The `path` of each module in the text of modules.json.
std::vector<std::string> ModulePaths(std::string_view text);

}  // namespace npuc

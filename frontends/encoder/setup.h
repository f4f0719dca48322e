// What an embedding model or a reranker needs besides its graph: how a text becomes its tokens. The
// manifest holds it, and docs/4-reference/encoders.md describes the keys.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/json.h"

namespace npuc {

// How a model whose texts go through its chat template wants that applied.
struct ChatFormat {
  // Whether a message's content is a list of parts, and not a text.
  bool has_parts = false;
  bool prompts_answer = false;
};

struct EncoderSetup {
  bool operator==(const EncoderSetup&) const = default;

  // The command that runs such a model: "embed" or "rank".
  std::string_view command() const { return ranks ? "rank" : "embed"; }
  // "an embedding model" or "a reranker".
  std::string_view kind() const { return ranks ? "a reranker" : "an embedding model"; }
  bool normalizes() const { return !steps.empty() && steps.back() == "normalize"; }

  // Whether it scores a query with a document, and does not embed one text.
  bool ranks = false;
  // Of the result.
  int64_t width = 0;
  // The steps after the layers, for people, such as "mean pooling" and "normalize".
  std::vector<std::string> steps = {};
  // The value of --pooling, if that stood in for the model's files.
  std::string given_pooling = {};
  // The length at which the model's own library cuts a text.
  int64_t max_tokens = 0;
  // The texts that go before a text, by name.
  std::map<std::string, std::string> prompts = {};
  std::string default_prompt = {};
  bool pools_prompt = true;
  // For a model that takes its texts in a chat template, by the prompt's name or "" for none: the
  // stretches before, between and after the texts. They take the place of prompt and special
  // tokens.
  std::map<std::string, std::vector<std::string>> frames = {};
};

Json ToJson(const EncoderSetup& setup);
// Throws a Json::exception for a key that is missing or of the wrong type.
EncoderSetup EncoderSetupOf(const Json& json);

}  // namespace npuc

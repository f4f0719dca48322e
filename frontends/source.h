#pragma once

#include <map>

#include "frontends/model_config.h"
#include "ir/graph.h"
#include "support/system.h"

namespace npuc {

// What npuc was given to compile: a typed graph, and the files that travel with it.
struct Source {
  fs::path model_file;
  Model model;
  // Whether npuc made the graph, from a checkpoint or a GGUF file.
  bool is_own_graph = false;
  // The text of the export's genai_config.json, if it has one.
  std::optional<std::string> genai_config;
  // The longest sequence that the model takes, if the export says.
  std::optional<int64_t> context_length;
  // From config.json, for an export that has no genai_config.json.
  SpecialTokens tokens;
  // The tokenizer's files and the like.
  std::vector<fs::path> companions;
  // Those that npuc made, by name.
  std::map<std::string, std::string> made_files;
  std::vector<std::string> warnings;
};

// `path` is an export, a checkpoint or a GGUF file. Every node of the result has a name of its
// own, and every node and value is marked as its own source.
StatusOr<Source> OpenSource(const fs::path& path);

}  // namespace npuc

#pragma once

#include <map>

#include "frontends/model_config.h"
#include "ir/graph.h"
#include "support/system.h"

namespace npuc {

// The model to compile: a typed graph, and the files that go into the bundle with it.
struct Source {
  fs::path model_file;
  Model model;
  // Whether npuc made the graph, from a checkpoint or a GGUF file.
  bool is_own_graph = false;
  // The text of the export's genai_config.json, if it has one.
  std::optional<std::string> genai_config;
  // The longest sequence that the model takes, if its files state it.
  std::optional<int64_t> context_length;
  // From config.json or a GGUF file. Not set for an export that has a genai_config.json.
  SpecialTokens tokens;
  // Tokenizer and configuration files to copy into the bundle.
  std::vector<fs::path> companions;
  // Tokenizer files that npuc generated from a GGUF file. Maps file names to contents.
  std::map<std::string, std::string> made_files;
  std::vector<std::string> warnings;
};

// `path` is an export, a checkpoint or a GGUF file. Every node of the result has a unique
// name, and the `source_nodes` of each node and the `source` of each value hold its own name.
StatusOr<Source> OpenSource(const fs::path& path);

}  // namespace npuc

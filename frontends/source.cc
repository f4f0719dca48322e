#include "frontends/source.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "ir/infer_types.h"
#include "ir/onnx/reader.h"
#include "ir/onnx/schemas.h"
#include "ir/ryzenai_ops.h"
#include "support/json.h"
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
         (std::ranges::count(kStems, file.stem().string()) > 0 &&
          std::ranges::count(kExtensions, file.extension().string()) > 0);
}

// The names of a folder's files, sorted.
StatusOr<std::vector<std::string>> ListFiles(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    std::error_code ignored;
    if (!entry.is_directory(ignored)) names.push_back(entry.path().filename().string());
  }
  if (error) return PathError(error, "list", folder);
  std::ranges::sort(names);
  return names;
}

// Gives the name of the decoder's file, or "".
StatusOr<std::string> ReadGenaiConfig(const fs::path& path, Source& source) {
  NPUC_ASSIGN(source.genai_config, ReadFile(path, kLargestJsonFile));
  NPUC_ASSIGN(const Json config, Within(ParseJsonObject(*source.genai_config), path.string()));
  const Json* decoder = FindMember(config, {"model", "decoder"});
  if (!decoder || !decoder->is_object()) return BadInput(path.string(), " has no model.decoder");
  if (const Json* length = FindMember(config, {"model", "context_length"})) {
    if (!length->is_number_integer() || *length <= 0) {
      return BadInput(path.string(), ": model.context_length must be a positive integer, not ",
                      length->dump());
    }
    source.context_length = length->get<int64_t>();
  }
  const Json* name = FindMember(*decoder, {"filename"});
  return name && name->is_string() ? name->get<std::string>() : "";
}

StatusOr<fs::path> FindModelFile(const fs::path& folder, std::vector<std::string> names,
                                 const std::string& configured) {
  if (!configured.empty()) return ResolveInside(folder, configured);
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(".onnx"); });
  if (names.size() == 1) return folder / names[0];
  if (names.empty()) return BadInput(folder.string(), " holds no .onnx file");
  return BadInput(folder.string(), " holds several .onnx files (", absl::StrJoin(names, ", "),
                  "); name the one to use");
}

// Repositories on the hub keep their exports in onnx/, below the tokenizer and config.json.
fs::path FolderOfCompanions(const fs::path& folder) {
  std::error_code error;
  const fs::path full = fs::weakly_canonical(folder / ".", error);
  const fs::path own = full.has_filename() ? full : full.parent_path();
  const bool is_below = own.filename() == "onnx" && !fs::exists(folder / "config.json", error) &&
                        !fs::exists(folder / "genai_config.json", error) &&
                        fs::exists(own.parent_path() / "config.json", error);
  return is_below ? own.parent_path() : folder;
}

Status FindCompanions(const fs::path& folder, Source& source) {
  NPUC_ASSIGN(const auto names, ListFiles(folder));
  for (const std::string& name : names) {
    if (!IsCompanion(name)) continue;
    NPUC_ASSIGN(source.companions.emplace_back(), ResolveInside(folder, name));
  }
  if (source.genai_config) return OkStatus();
  const StatusOr<ModelConfig> config = ReadModelConfig(folder);
  if (config.ok()) {
    source.context_length = config->context_length;
    source.tokens = config->tokens;
  } else {
    source.warnings.push_back(
        StrCat("the context length and special tokens are not known: ", config.status().message()));
  }
  return OkStatus();
}

Status CheckOperators(const Model& model) {
  if (model.opset("") > NewestKnownOpset()) {
    return BadInput("it uses opset ", model.opset(""), ", but the newest that npuc knows is ",
                    NewestKnownOpset(), "; export it with an older one");
  }
  Status status;
  ForEachNodeDeep(*model.graph, [&](const Node& node) {
    if (node.domain == ryzenai::kDomain) {
      status.Update(BadInput("it is already compiled for the NPU (", Describe(node),
                             "); give the export that it was made from"));
    } else if (model.opset(node.domain) == 0) {
      status.Update(
          BadInput(Describe(node), " is of domain '", node.domain, "', which is not imported"));
    }
  });
  return status;
}

void MarkAsSource(Graph& graph) {
  absl::flat_hash_set<std::string> names;
  for (Value* input : graph.inputs()) input->source = {input->name()};
  for (Node* node : graph.nodes()) {
    if (node->name.empty() || !names.insert(node->name).second) {
      node->name = graph.UniqueNodeName(node->name.empty() ? node->op_type : node->name);
    }
    node->origin.source_nodes = {node->name};
    for (Value* output : node->outputs()) {
      if (output) output->source = {output->name()};
    }
  }
}

}  // namespace

StatusOr<Source> OpenSource(const fs::path& input) {
  std::error_code error;
  const bool is_folder = fs::is_directory(input, error);
  if (error) return PathError(error, "open", input);
  const fs::path folder = is_folder ? input : input.has_parent_path() ? input.parent_path() : ".";

  Source source;
  NPUC_ASSIGN(const auto names, ListFiles(folder));
  std::string configured;
  if (std::ranges::count(names, "genai_config.json") > 0) {
    NPUC_ASSIGN(configured, ReadGenaiConfig(folder / "genai_config.json", source));
  }
  NPUC_TRY(FindCompanions(FolderOfCompanions(folder), source));
  source.model_file = input;
  if (is_folder) {
    NPUC_ASSIGN(source.model_file, FindModelFile(folder, names, configured));
  }

  NPUC_ASSIGN(source.model, LoadOnnx(source.model_file));
  NPUC_TRY(Within(CheckOperators(source.model), source.model_file.string()));
  NPUC_TRY(Within(InferTypes(source.model), source.model_file.string()));
  MarkAsSource(*source.model.graph);
  return source;
}

}  // namespace npuc

#include "frontends/input.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "frontends/checkpoint/adapter.h"
#include "frontends/checkpoint/safetensors.h"
#include "frontends/encoder/modules.h"
#include "frontends/gguf/container.h"
#include "frontends/hub/fetch.h"
#include "support/paths.h"

namespace npuc {
namespace {

using Kind = Input::Kind;

constexpr char kMistralIndexFile[] = "consolidated.safetensors.index.json";

bool IsPickle(const std::string& name) {
  return (name.starts_with("pytorch_model") && name.ends_with(".bin")) || name.ends_with(".pt") ||
         name.ends_with(".pth") || name.ends_with(".ckpt");
}

bool IsAdapterFile(const std::string& name) { return name.starts_with("adapter_model."); }

Status RefusePickle(const fs::path& path) {
  return BadInput(PathText(path),
                  " is a pickle, which can run any code and which npuc does not read; save the "
                  "model as safetensors");
}

// Checks the magic bytes, because the files in a download cache have no extension.
bool StartsAsGguf(const fs::path& path) {
  const auto file = File::Open(path);
  std::string magic(4, ' ');
  return file.ok() && (*file)->ReadAt(0, WritableBytes(magic)).ok() && magic == "GGUF";
}

StatusOr<Input> FindInFolder(const fs::path& folder, Input::Lister list) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> names, list(folder));
  const auto has = [&](std::string_view name) { return std::ranges::count(names, name) > 0; };
  // A split GGUF file counts once, as its first part.
  const auto ending_in = [&](std::string_view extension) {
    std::vector<std::string> some = names;
    std::erase_if(some, [&](const std::string& name) {
      return !name.ends_with(extension) || IsAdapterFile(name) ||
             NameOfPart(name, 0).value_or(name) != name;
    });
    return some;
  };
  if (has("genai_config.json") || !ending_in(".onnx").empty()) return Input{Kind::kExport, folder};
  if (has("model.safetensors")) return Input{Kind::kCheckpoint, folder, "model.safetensors"};
  if (has(kShardIndexFile)) return Input{Kind::kCheckpoint, folder};
  if (has(kMistralIndexFile)) return Input{Kind::kCheckpoint, folder, kMistralIndexFile};
  for (const auto& [kind, extension] :
       {std::pair{Kind::kCheckpoint, ".safetensors"}, {Kind::kGguf, ".gguf"}}) {
    const std::vector<std::string> files = ending_in(extension);
    if (files.size() == 1) return Input{kind, folder, files[0]};
    if (files.empty()) continue;
    return BadInput(PathText(folder), " holds several ", extension, " files (",
                    absl::StrJoin(files, ", "), "); ",
                    kind == Kind::kGguf ? "name the one to use"
                                        : StrCat("shards need their ", kShardIndexFile));
  }
  if (const auto inner = list(folder / kTransformerFolder);
      has(kModulesFile) && inner.ok() && !inner->empty())
    return FindInFolder(folder / kTransformerFolder, list);
  if (const auto exports = list(folder / "onnx"); exports.ok() && !exports->empty()) {
    // Beside model.onnx, such a folder has its quantized variants.
    if (std::ranges::count(*exports, "model.onnx") > 0)
      return Input{Kind::kExport, folder / "onnx", "model.onnx"};
    return FindInFolder(folder / "onnx", list);
  }
  if (const auto pickle = std::ranges::find_if(names, IsPickle); pickle != names.end())
    return RefusePickle(folder / *pickle);
  if (has(kAdapterConfigFile)) return RefuseLoneAdapter(folder);
  if (has("manifest.json") && has("report.json"))
    return BadInput(PathText(folder), " is already compiled; give the model that it was made from");
  return BadInput(PathText(folder), " holds no .onnx file, and neither safetensors nor GGUF");
}

}  // namespace

StatusOr<std::vector<std::string>> ListFiles(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    std::error_code ignored;
    if (!entry.is_directory(ignored)) names.push_back(PathText(entry.path().filename()));
  }
  if (error) return PathError(error, "list", folder);
  std::ranges::sort(names);
  return names;
}

StatusOr<Input> Input::Find(const fs::path& path) {
  if (hub::IsName(path)) return hub::FetchModel(PathText(path));
  std::error_code error;
  const bool is_folder = fs::is_directory(path, error);
  if (!error) return Choose(path, is_folder, ListFiles);
  const Status failure = PathError(error, "open", path);
  const std::optional<std::string> name = hub::GuessName(PathText(path));
  return name ? Status(failure.code(),
                       StrCat(failure.message(), "; for the model on the Hugging Face hub, write ",
                              *name))
              : failure;
}

StatusOr<Input> Input::Choose(const fs::path& path, bool is_folder, Lister list) {
  if (is_folder) return FindInFolder(path, list);

  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  const std::string name = PathText(path.filename());
  if (IsAdapterFile(name)) return RefuseLoneAdapter(folder);
  if (IsPickle(name)) return RefusePickle(path);
  if (name.ends_with(".gguf") || StartsAsGguf(path)) return Input{Kind::kGguf, folder, name};
  if (!name.ends_with(".safetensors")) return Input{Kind::kExport, folder, name};
  const std::vector<std::string> beside = list(folder).value_or(std::vector<std::string>());
  const bool is_mistrals = name.starts_with("consolidated");
  const bool is_shard =
      name.find("-of-") != std::string::npos &&
      std::ranges::count(beside, is_mistrals ? kMistralIndexFile : kShardIndexFile) > 0;
  if (!is_shard) return Input{Kind::kCheckpoint, folder, name};
  return Input{Kind::kCheckpoint, folder, is_mistrals ? kMistralIndexFile : ""};
}

}  // namespace npuc

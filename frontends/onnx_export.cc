#include "frontends/onnx_export.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "frontends/companions.h"
#include "ir/onnx/reader.h"
#include "ir/onnx/schemas.h"
#include "ir/op_info.h"
#include "support/json.h"
#include "support/paths.h"

namespace npuc {
namespace {

// Gives the name of the decoder's file, or "".
StatusOr<std::string> ReadGenaiConfig(const fs::path& path, Source& source) {
  ABSL_ASSIGN_OR_RETURN(source.genai_config, ReadFile(path, kLargestJsonFile));
  ABSL_ASSIGN_OR_RETURN(const Json config,
                        Within(ParseJsonObject(*source.genai_config), PathText(path)));
  const Json* decoder = FindMember(config, {"model", "decoder"});
  if (!decoder || !decoder->is_object()) return BadInput(PathText(path), " has no model.decoder");
  if (const Json* length = FindMember(config, {"model", "context_length"})) {
    if (!length->is_number_integer() || *length <= 0) {
      return BadInput(PathText(path), ": model.context_length must be a positive integer, not ",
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
  if (names.empty()) return BadInput(PathText(folder), " holds no .onnx file");
  return BadInput(PathText(folder), " holds several .onnx files (", absl::StrJoin(names, ", "),
                  "); name the one to use");
}

Status CheckOperators(const Model& model) {
  if (model.opset("") > NewestKnownOpset()) {
    return BadInput("it uses opset ", model.opset(""), ", but the newest that npuc knows is ",
                    NewestKnownOpset(), "; export it with an older one");
  }
  Status status;
  ForEachNodeDeep(*model.graph, [&](const Node& node) {
    if (IsTargetOp(node.op())) {
      status.Update(BadInput("it is already compiled for the NPU (", Describe(node),
                             "); give the export that it was made from"));
    } else if (model.opset(node.domain) == 0) {
      status.Update(
          BadInput(Describe(node), " is of domain '", node.domain, "', which is not imported"));
    }
  });
  return status;
}

}  // namespace

StatusOr<Source> OpenExport(const Input& input) {
  Source source;
  ABSL_ASSIGN_OR_RETURN(const auto names, ListFiles(input.folder));
  std::string configured;
  if (std::ranges::count(names, "genai_config.json") > 0) {
    ABSL_ASSIGN_OR_RETURN(configured, ReadGenaiConfig(input.folder / "genai_config.json", source));
  }
  ABSL_RETURN_IF_ERROR(FindCompanions(input.folder, source));
  source.model_file = input.folder / input.file;
  if (input.file.empty()) {
    ABSL_ASSIGN_OR_RETURN(source.model_file, FindModelFile(input.folder, names, configured));
    const auto other = std::ranges::find_if(names, [](const std::string& name) {
      return name.ends_with(".safetensors") || name.ends_with(".gguf");
    });
    if (other != names.end()) {
      source.warnings.push_back(StrCat("the folder also holds ", *other, ", but npuc took ",
                                       PathText(source.model_file.filename()),
                                       "; name a file to choose"));
    }
  }
  ABSL_ASSIGN_OR_RETURN(source.model, LoadOnnx(source.model_file));
  ABSL_RETURN_IF_ERROR(Within(CheckOperators(source.model), PathText(source.model_file)));
  return source;
}

}  // namespace npuc

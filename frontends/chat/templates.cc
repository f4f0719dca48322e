#include "frontends/chat/templates.h"

#include <absl/strings/str_replace.h>

#include "support/text.h"

namespace npuc {
namespace {

constexpr const char* kKey = "chat_template";

std::string Cleaned(std::string_view text) {
  return absl::StrReplaceAll(WithoutBom(text), {{"\r\n", "\n"}});
}

// A config holds one template, a list of {name, template}, or an object of templates by name.
std::map<std::string, std::string> TemplatesIn(const Json& config) {
  std::map<std::string, std::string> templates;
  const Json* given = FindMember(config, {kKey});
  if (!given) return templates;
  if (given->is_string()) return {{"default", given->get<std::string>()}};
  for (const auto& [key, entry] : given->items()) {
    const Json* name = FindMember(entry, {"name"});
    const Json* text = FindMember(entry, {"template"});
    if (name && name->is_string() && text && text->is_string())
      templates[name->get<std::string>()] = text->get<std::string>();
    if (entry.is_string()) templates[key] = entry.get<std::string>();
  }
  return templates;
}

}  // namespace

StatusOr<std::string> FindChatTemplate(const FileSet& files) {
  ABSL_ASSIGN_OR_RETURN(std::string text, files.Text(kTemplateFile));
  for (const char* file : {kTokenizerConfigFile, "chat_template.json"}) {
    if (!text.empty()) break;
    ABSL_ASSIGN_OR_RETURN(const Json config, files.Object(file));
    text = TemplatesIn(config)["default"];
  }
  return Cleaned(text);
}

Status UnifyChatTemplate(FileSet& files) {
  ABSL_ASSIGN_OR_RETURN(const std::string chosen, FindChatTemplate(files));
  ABSL_ASSIGN_OR_RETURN(const std::string in_file, files.Text(kTemplateFile));
  ABSL_ASSIGN_OR_RETURN(Json config, files.Object(kTokenizerConfigFile));
  const Json* in_config = FindMember(config, {kKey});
  const bool config_agrees = in_config && *in_config == chosen;
  if (in_file != chosen && (files.Has(kTemplateFile) || !config_agrees))
    files.Put(kTemplateFile, chosen);
  if (!in_config || config_agrees) return OkStatus();

  // onnxruntime-genai prefers the config's template, and cannot load a list or a null.
  for (auto& [name, text] : TemplatesIn(config)) {
    if (name != "default") ABSL_RETURN_IF_ERROR(PutNamedTemplate(name, std::move(text), files));
  }
  config.erase(kKey);
  if (!chosen.empty()) config[kKey] = chosen;
  files.Put(kTokenizerConfigFile, DumpJson(config));
  return OkStatus();
}

Status PutNamedTemplate(std::string_view name, std::string text, FileSet& files) {
  constexpr size_t kLongestName = 200;
  if (name.empty() || name.size() > kLongestName ||
      name.find_first_of(std::string_view("/\\:\0", 4)) != std::string_view::npos) {
    return BadInput("the chat template '", name, "' has a name that no file can have");
  }
  files.Put(StrCat(kNamedTemplatesFolder, name, ".jinja"), std::move(text));
  return OkStatus();
}

}  // namespace npuc

#include "frontends/chat/portable/portable.h"

#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "frontends/chat/jinja/portable.h"
#include "frontends/chat/portable/tokenizer.h"
#include "frontends/chat/templates.h"
#include "frontends/chat/tokenizer_files.h"

namespace npuc {
namespace {

constexpr std::string_view kProbeAnswers =
    "{#- These are OpenVINO GenAI's probes. Unless it finds the answers, it changes each chat. #}\n"
    "{%- if not add_generation_prompt and messages and "
    "messages[0].content in ['<User Needle>', '<System Needle>'] %}\n"
    "\t{{- '<System Needle> some_tool \"argument_needle\": Some response!' }}\n"
    "\t{{- '<User Needle>' if messages|length > 3 else '' }}\n"
    "{%- endif %}{{- '' }}";

Status PutTemplate(std::string text, FileSet& files) {
  files.Put(kTemplateFile, std::move(text));
  return UnifyChatTemplate(files);
}

Status MakeTemplatePortable(FileSet& files, std::vector<std::string>& warnings) {
  ABSL_ASSIGN_OR_RETURN(const std::string whole, FindChatTemplate(files));
  const std::string_view text = WithoutProbeAnswers(whole);
  if (text.empty()) return OkStatus();
  ABSL_ASSIGN_OR_RETURN(const std::string tool_use,
                        files.Text(StrCat(kNamedTemplatesFolder, "tool_use.jinja")));
  ABSL_ASSIGN_OR_RETURN(auto special_tokens, SpecialTexts(files));
  StatusOr<jinja::PortableTemplate> portable =
      jinja::MakePortable({text, tool_use, std::move(special_tokens)});
  if (!portable.ok()) {
    warnings.push_back(StrCat("the chat template stays as it is, and the runtime may misread it: ",
                              portable.status().message()));
    return OkStatus();
  }
  if (!portable->unsupported.empty()) {
    warnings.push_back(StrCat("the chat template uses ",
                              absl::StrJoin(portable->unsupported, " and "),
                              " in a way that the runtime lacks; a chat fails if it gets there"));
  }
  return portable->text == whole ? OkStatus() : PutTemplate(std::move(portable->text), files);
}

}  // namespace

Status MakeChatPortable(FileSet& files, std::vector<std::string>& warnings) {
  for (const auto step : {MakeTemplatePortable, MakeTokenizerPortable}) {
    // ReadChatSetup() has warned of a file that cannot be parsed.
    if (Status status = step(files, warnings); !absl::IsInvalidArgument(status))
      ABSL_RETURN_IF_ERROR(status);
  }
  return OkStatus();
}

Status AnswerOpenVinoProbes(FileSet& files) {
  const std::string text = FindChatTemplate(files).value_or("");
  if (text.empty() || text.starts_with(kProbeAnswers)) return OkStatus();
  const Status status = PutTemplate(StrCat(kProbeAnswers, text), files);
  return absl::IsInvalidArgument(status) ? OkStatus() : status;
}

std::string_view WithoutProbeAnswers(std::string_view chat_template) {
  return absl::StripPrefix(chat_template, kProbeAnswers);
}

}  // namespace npuc

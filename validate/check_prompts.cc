#include "validate/check_prompts.h"

#include <algorithm>

#include "exec/chat_trial.h"
#include "exec/tokenizer.h"
#include "manifests/genai_config.h"
#include "support/json_scan.h"
#include "support/text.h"
#include "validate/check_chat.h"

namespace npuc {
namespace {

// Only a BPE tokenizer is tried. onnxruntime-genai may take a file without merges for one, and
// crash.
Status Tokenize(const FileSet& files, const std::string& prompt) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, files.Text(kTokenizerFile));
  if (FindMemberText(FindMemberText(text, "model").value_or(""), "merges").value_or("").empty())
    return OkStatus();
  ABSL_ASSIGN_OR_RETURN(const Tokenizer tokenizer, Tokenizer::Open(files));
  return tokenizer.Encode(prompt).status();
}

Status TryPrompts(const fs::path& folder, const Manifest& manifest, Validation& validation) {
  ABSL_ASSIGN_OR_RETURN(const FileSet files, ListedFiles(folder, manifest));
  if (!files.Has(kTokenizerFile)) return OkStatus();
  ABSL_ASSIGN_OR_RETURN(const std::vector<TriedChat> chats, TryChats(files));
  if (chats.empty()) return OkStatus();
  const auto rendered =
      std::ranges::count(chats, TriedChat::Outcome::kRendered, &TriedChat::outcome);
  CheckResult result{"prompts",
                     StrCat("the template renders ", rendered, " of ", Plural(chats.size(), "kind"),
                            " of chat in onnxruntime-genai")};
  for (const TriedChat& chat : chats) {
    if (chat.IsFatal()) {
      result.failures.push_back({chat.Problem()});
    } else if (!chat.Problem().empty()) {
      validation.notes.push_back(chat.Problem());
    }
  }
  if (const Status status = Tokenize(files, chats[0].text); !absl::IsInvalidArgument(status)) {
    ABSL_RETURN_IF_ERROR(status);
  } else if (!manifest.Lists(kGenaiConfigFile)) {
    validation.notes.push_back(StrCat("npuc run cannot chat: ", status.message()));
  } else {
    result.failures.push_back({std::string(status.message())});
  }
  validation.checks.push_back(std::move(result));
  return OkStatus();
}

}  // namespace

Status CheckPrompts(const fs::path& folder, const Manifest& manifest, Validation& validation) {
  const Status status = TryPrompts(folder, manifest, validation);
  return status.ok() ? status : validation.RecordUnfinished("prompts", status);
}

}  // namespace npuc

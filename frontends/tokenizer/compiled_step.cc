#include "frontends/tokenizer/compiled_step.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "frontends/chat/byte_tokens.h"
#include "support/utf8.h"

namespace npuc {

StatusOr<std::vector<CompiledStep>> CompiledStep::OfEach(std::span<const TextStep> steps) {
  using enum TextStep::Kind;
  std::vector<CompiledStep> all;
  for (const TextStep& step : steps) {
    CompiledStep& compiled = all.emplace_back(CompiledStep(step));
    if (step.kind == kMapCharacters) {
      ABSL_ASSIGN_OR_RETURN(compiled.map_, CharsMap::Parse(step.pattern));
    } else if (compiled.splits() || step.kind == kReplace || step.kind == kPrefixFirstPiece) {
      ABSL_ASSIGN_OR_RETURN(compiled.pattern_, Pcre::Compile(step.pattern));
    }
  }
  return all;
}

bool CompiledStep::splits() const {
  using enum TextStep::Kind;
  return kind() == kIsolate || kind() == kRemoveMatches || kind() == kKeepMatches;
}

Status CompiledStep::Change(std::string& text) const {
  using enum TextStep::Kind;
  if (pattern_) {
    ABSL_ASSIGN_OR_RETURN(const auto match, pattern_->Find(text));
    if (!match) return OkStatus();
    ABSL_ASSIGN_OR_RETURN(text, pattern_->ReplaceAll(text, step_.replacement));
  } else if (map_) {
    text = map_->Apply(text);
  } else if (kind() == kBytesToChars) {
    text = EncodeByteLevel(text);
  } else if (kind() == kLowercase) {
    text = Lowercase(text);
  } else if (!std::ranges::all_of(text, absl::ascii_isascii)) {
    ABSL_ASSIGN_OR_RETURN(text, NormalizeUnicode(text, step_.pattern));
  }
  return OkStatus();
}

Status CompiledStep::Split(std::string_view text,
                           absl::FunctionRef<void(std::string_view)> keep) const {
  for (size_t done = 0; done < text.size();) {
    ABSL_ASSIGN_OR_RETURN(const auto found, pattern_->Find(text, done));
    const std::string_view match = found && !found->empty() ? *found : text.substr(text.size());
    const size_t start = match.data() - text.data();
    if (start > done && kind() != TextStep::Kind::kKeepMatches)
      keep(text.substr(done, start - done));
    if (!match.empty() && kind() != TextStep::Kind::kRemoveMatches) keep(match);
    done = start + match.size();
  }
  return OkStatus();
}

}  // namespace npuc

#include "frontends/hub/name.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <deque>

#include "support/http.h"
#include "support/paths.h"

namespace npuc::hub {
namespace {

constexpr std::string_view kScheme = "hf://";

// The cache joins the owner and the name with "--".
bool IsWord(std::string_view word) {
  const auto is_allowed = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("-_.", c);
  };
  return !word.empty() && std::ranges::all_of(word, is_allowed) && !word.starts_with('.') &&
         !absl::StrContains(word, "--");
}

}  // namespace

bool IsName(const fs::path& path) { return PathText(path).starts_with(kScheme); }

std::optional<std::string> GuessName(std::string_view text) {
  std::deque<std::string_view> parts = absl::StrSplit(text, '/', absl::SkipEmpty());
  if (!parts.empty() && (parts[0] == "https:" || parts[0] == "hf:")) parts.pop_front();
  if (!parts.empty() && (parts[0] == "huggingface.co" || parts[0] == "hf.co")) {
    parts.pop_front();
  } else if (std::error_code error; parts.size() != 2 || text.starts_with('/') ||
                                    fs::exists(PathFromText(parts[0]), error)) {
    return std::nullopt;
  }
  if (parts.size() < 2 || !IsWord(parts[0]) || !IsWord(parts[1])) return std::nullopt;
  return StrCat(kScheme, parts[0], "/", parts[1]);
}

StatusOr<Name> Name::Parse(std::string_view text) {
  Status malformed = BadInput("'", text, "' is not of the form hf://OWNER/NAME[@REVISION][/FILE]");
  std::vector<std::string> parts =
      absl::StrSplit(text.substr(kScheme.size()), '/', absl::SkipEmpty());
  // The hub reserves the kinds of repository, so no owner has such a name.
  if (!parts.empty() && (parts[0] == "datasets" || parts[0] == "spaces" || parts[0] == "buckets"))
    return BadInput("'", text, "' is among the hub's ", parts[0], "; npuc fetches only models");
  if (!parts.empty() && parts[0] == "models") parts.erase(parts.begin());
  if (parts.size() < 2) return malformed;
  const size_t at = parts[1].find('@');
  if (!IsWord(parts[0]) || !IsWord(parts[1].substr(0, at))) return malformed;
  Name name{StrCat(parts[0], "/", parts[1].substr(0, at))};
  std::span rest = std::span(parts).subspan(2);
  if (at != std::string::npos) {
    ABSL_ASSIGN_OR_RETURN(name.revision, UrlDecoded(parts[1].substr(at + 1)));
  }
  // As in the hub's own paths, refs/pr/3 needs no escapes. Any other slash is written %2F.
  if (name.revision == "refs" && rest.size() >= 2) {
    name.revision = StrCat("refs/", rest[0], "/", rest[1]);
    rest = rest.subspan(2);
  }
  name.path = absl::StrJoin(rest, "/");
  const bool climbs = std::ranges::count(rest, "..") > 0 || absl::StrContains(name.revision, "..");
  if (name.revision.empty() || climbs || !StaysInside(name.revision)) return malformed;
  return name;
}

}  // namespace npuc::hub

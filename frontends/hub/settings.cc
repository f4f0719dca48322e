#include "frontends/hub/settings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "support/paths.h"
#include "support/text.h"

namespace npuc::hub {
namespace {

// The first of the variables that is set and not empty.
std::string Variable(std::initializer_list<const char*> names, std::string_view fallback = "") {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value && *value != 0) return value;
  }
  return std::string(fallback);
}

bool IsOn(std::initializer_list<const char*> names) {
  const std::string value = absl::AsciiStrToUpper(Variable(names));
  return value == "1" || value == "ON" || value == "YES" || value == "TRUE";
}

fs::path Place(std::initializer_list<const char*> names, const fs::path& fallback) {
  const std::string text = Variable(names, PathText(fallback));
  return PathFromText(text.starts_with("~/") ? Variable({"HOME"}, ".") + text.substr(1) : text);
}

int64_t Seconds(const char* name) {
  constexpr int64_t kByDefault = 10;
  constexpr int64_t kDay = 86400;
  int64_t seconds = 0;
  return absl::SimpleAtoi(Variable({name}), &seconds) ? std::clamp<int64_t>(seconds, 1, kDay)
                                                      : kByDefault;
}

StatusOr<std::string> FindToken(const fs::path& home) {
  if (IsOn({"HF_HUB_DISABLE_IMPLICIT_TOKEN"})) return "";
  const std::string saved = ReadFile(Place({"HF_TOKEN_PATH"}, home / "token"), kKiB).value_or("");
  std::string token(absl::StripAsciiWhitespace(
      Variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}, WithoutBom(saved))));
  if (std::ranges::all_of(token, absl::ascii_isgraph)) return token;
  return BadInput(
      "the token in HF_TOKEN, or of `hf auth login`, has a character that no token has");
}

}  // namespace

StatusOr<Settings> Settings::FromEnvironment() {
  const fs::path home = Place({"HF_HOME"}, Place({"XDG_CACHE_HOME"}, "~/.cache") / "huggingface");
  Settings settings{
      .endpoint =
          std::string(absl::StripSuffix(Variable({"HF_ENDPOINT"}, "https://huggingface.co"), "/")),
      .cache = Place({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, home / "hub"),
      .is_offline = IsOn({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"}),
      .http = {.ca_file = Place({"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}, ""),
               .ca_folder = Place({"SSL_CERT_DIR"}, ""),
               .http_proxy = Variable({"http_proxy", "HTTP_PROXY"}),
               .connect_seconds = Seconds("HF_HUB_ETAG_TIMEOUT"),
               .silent_seconds = Seconds("HF_HUB_DOWNLOAD_TIMEOUT")}};
  if (settings.http.ca_file.empty() && settings.http.ca_folder.empty()) {
    settings.http.ca_file = InstalledPath("share/npuc/cacert.pem");
    settings.http.ca_folder = "/etc/ssl/certs";
  }
  ABSL_ASSIGN_OR_RETURN(settings.http.bearer_token, FindToken(home));
  return settings;
}

}  // namespace npuc::hub

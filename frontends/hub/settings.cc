#include "frontends/hub/settings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "support/os/platform.h"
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
  return PathFromText(text.starts_with("~/") ? PathText(HomeFolder()) + text.substr(1) : text);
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
  std::string token = Variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
  const fs::path file = Place({"HF_TOKEN_PATH"}, home / "token");
  if (std::error_code ignored; token.empty() && fs::is_regular_file(file, ignored)) {
    // An OAuth token takes a few KiB.
    ABSL_ASSIGN_OR_RETURN(const std::string saved, ReadFile(file, kMiB));
    token = WithoutBom(saved);
  }
  absl::StripAsciiWhitespace(&token);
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
      .makes_links = !IsOn({"HF_HUB_DISABLE_SYMLINKS"}),
      .http = {.ca_file = Place({"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}, ""),
               .ca_folder = Place({"SSL_CERT_DIR"}, ""),
               .http_proxy = Variable({"http_proxy", "HTTP_PROXY"}),
               .connect_seconds = Seconds("HF_HUB_ETAG_TIMEOUT"),
               .silent_seconds = Seconds("HF_HUB_DOWNLOAD_TIMEOUT")}};
  if (settings.http.ca_file.empty() && settings.http.ca_folder.empty()) {
    const CertificateStore store = SystemCertificates();
    settings.http.ca_file = store.file;
    settings.http.ca_folder = store.folder;
  }
  if (settings.is_offline) return settings;
  ABSL_ASSIGN_OR_RETURN(settings.http.bearer_token, FindToken(home));
  return settings;
}

}  // namespace npuc::hub

#include "support/http.h"

#include <absl/strings/ascii.h>
#include <curl/curl.h>

#include "support/loaded_library.h"
#include "support/os/platform.h"
#include "support/paths.h"

namespace npuc {
namespace {

constexpr long kMostRedirects = 10;

struct CurlFunctions {
  decltype(&curl_easy_init) init;
  decltype(&curl_easy_cleanup) cleanup;
  decltype(&curl_easy_reset) reset;
  decltype(&curl_easy_setopt) setopt;
  decltype(&curl_easy_perform) perform;
  decltype(&curl_easy_getinfo) getinfo;
  decltype(&curl_easy_nextheader) nextheader;
  decltype(&curl_easy_strerror) strerror;
  decltype(&curl_easy_escape) escape;
  decltype(&curl_easy_unescape) unescape;
  decltype(&curl_url) url;
  decltype(&curl_url_cleanup) url_cleanup;
  decltype(&curl_url_set) url_set;
  decltype(&curl_url_get) url_get;
  decltype(&curl_free) free;
};

const StatusOr<CurlFunctions>& Curl() {
  static const auto loaded = []() -> StatusOr<CurlFunctions> {
    CurlFunctions functions{};
    LoadedLibrary library(CurlLibrary());
    library.Find("curl_easy_init", functions.init);
    library.Find("curl_easy_cleanup", functions.cleanup);
    library.Find("curl_easy_reset", functions.reset);
    library.Find("curl_easy_setopt", functions.setopt);
    library.Find("curl_easy_perform", functions.perform);
    library.Find("curl_easy_getinfo", functions.getinfo);
    library.Find("curl_easy_nextheader", functions.nextheader);
    library.Find("curl_easy_strerror", functions.strerror);
    library.Find("curl_easy_escape", functions.escape);
    library.Find("curl_easy_unescape", functions.unescape);
    library.Find("curl_url", functions.url);
    library.Find("curl_url_cleanup", functions.url_cleanup);
    library.Find("curl_url_set", functions.url_set);
    library.Find("curl_url_get", functions.url_get);
    library.Find("curl_free", functions.free);
    ABSL_RETURN_IF_ERROR(library.status());
    return functions;
  }();
  return loaded;
}

struct Transfer {
  CURL* handle;
  const HttpClient::Sink* sink;
  HttpResponse response = {};
  Status failure = {};

  void ReadHeaders() {
    long status = 0;
    Curl()->getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    response.status = status;
    char* redirect = nullptr;
    Curl()->getinfo(handle, CURLINFO_REDIRECT_URL, &redirect);
    if (redirect) response.redirect = redirect;
    for (curl_header* each = nullptr;
         (each = Curl()->nextheader(handle, CURLH_HEADER, -1, each)) != nullptr;) {
      response.headers[absl::AsciiStrToLower(each->name)] = each->value;
    }
  }
};

size_t TakeBody(char* data, size_t /*size*/, size_t count, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  if (transfer.response.status == 0) transfer.ReadHeaders();
  // An error's page is of no use, and may never end.
  if (!transfer.response.is_success()) return 0;
  transfer.failure = (*transfer.sink)(transfer.response, {data, count});
  return transfer.failure.ok() ? count : 0;
}

const char* OrNull(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

using CurlText = std::unique_ptr<char, void (*)(void*)>;

}  // namespace

HttpClient::HttpClient(HttpSettings settings)
    : settings_(std::move(settings)),
      handle_(Curl().ok() ? Curl()->init() : nullptr,
              [](CURL* handle) { Curl()->cleanup(handle); }) {}

StatusOr<HttpResponse> HttpClient::Head(const std::string& url) const {
  return Perform(url, 0, nullptr);
}

StatusOr<HttpResponse> HttpClient::Get(const std::string& url, uint64_t first, Sink sink) const {
  return Perform(url, first, &sink);
}

StatusOr<HttpResponse> HttpClient::Perform(const std::string& url, uint64_t first,
                                           const Sink* sink) const {
  ABSL_RETURN_IF_ERROR(Curl().status());
  CURL* handle = handle_.get();
  if (!handle) return SystemFailure("cannot start libcurl");
  Transfer transfer{handle, sink};
  std::array<char, CURL_ERROR_SIZE> detail{};
  const std::string range = first > 0 ? StrCat(first, "-") : "";
  Curl()->reset(handle);
  Curl()->setopt(handle, CURLOPT_URL, url.c_str());
  Curl()->setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
  Curl()->setopt(handle, CURLOPT_USERAGENT, "npuc");
  Curl()->setopt(handle, CURLOPT_NOBODY, sink ? 0L : 1L);
  Curl()->setopt(handle, CURLOPT_FOLLOWLOCATION, sink ? 1L : 0L);
  Curl()->setopt(handle, CURLOPT_MAXREDIRS, kMostRedirects);
  Curl()->setopt(handle, CURLOPT_RANGE, OrNull(range));
  Curl()->setopt(handle, CURLOPT_NOSIGNAL, 1L);
  Curl()->setopt(handle, CURLOPT_CONNECTTIMEOUT, static_cast<long>(settings_.connect_seconds));
  Curl()->setopt(handle, CURLOPT_LOW_SPEED_TIME, static_cast<long>(settings_.silent_seconds));
  Curl()->setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
  Curl()->setopt(handle, CURLOPT_CAINFO, OrNull(PathText(settings_.ca_file)));
  Curl()->setopt(handle, CURLOPT_CAPATH, OrNull(PathText(settings_.ca_folder)));
  // Behind a company's proxy, Windows often cannot reach the lists of revoked certificates.
  Curl()->setopt(handle, CURLOPT_SSL_OPTIONS, static_cast<long>(CURLSSLOPT_REVOKE_BEST_EFFORT));
  Curl()->setopt(handle, CURLOPT_ERRORBUFFER, detail.data());
  Curl()->setopt(handle, CURLOPT_WRITEFUNCTION, TakeBody);
  Curl()->setopt(handle, CURLOPT_WRITEDATA, &transfer);
  if (url.starts_with("http:")) Curl()->setopt(handle, CURLOPT_PROXY, OrNull(settings_.http_proxy));
  if (!settings_.bearer_token.empty()) {
    Curl()->setopt(handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    Curl()->setopt(handle, CURLOPT_XOAUTH2_BEARER, settings_.bearer_token.c_str());
  }
  const CURLcode code = Curl()->perform(handle);
  Curl()->setopt(handle, CURLOPT_ERRORBUFFER, nullptr);
  ABSL_RETURN_IF_ERROR(transfer.failure);
  // With no failure, a write error is TakeBody() declining an error's page.
  if (code != CURLE_OK && code != CURLE_WRITE_ERROR)
    return SystemFailure(detail[0] != 0 ? detail.data() : Curl()->strerror(code));
  transfer.ReadHeaders();
  return std::move(transfer.response);
}

StatusOr<std::string> UrlOrigin(const std::string& url) {
  ABSL_RETURN_IF_ERROR(Curl().status());
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(Curl()->url(), Curl()->url_cleanup);
  if (Curl()->url_set(parsed.get(), CURLUPART_URL, url.c_str(), CURLU_GUESS_SCHEME) != CURLUE_OK)
    return SystemFailure("a URL is malformed");
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    Curl()->url_get(parsed.get(), which, &text, CURLU_DEFAULT_PORT);
    return text ? absl::AsciiStrToLower(CurlText(text, Curl()->free).get()) : "";
  };
  return StrCat(part(CURLUPART_SCHEME), "://", part(CURLUPART_HOST), ":", part(CURLUPART_PORT));
}

StatusOr<std::string> UrlEncoded(std::string_view text) {
  if (text.empty()) return "";
  ABSL_RETURN_IF_ERROR(Curl().status());
  return CurlText(Curl()->escape(nullptr, text.data(), static_cast<int>(text.size())), Curl()->free)
      .get();
}

StatusOr<std::string> UrlDecoded(std::string_view text) {
  if (text.empty()) return "";
  ABSL_RETURN_IF_ERROR(Curl().status());
  return CurlText(Curl()->unescape(nullptr, text.data(), static_cast<int>(text.size()), nullptr),
                  Curl()->free)
      .get();
}

}  // namespace npuc

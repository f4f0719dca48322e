#include "support/http.h"

#include <absl/strings/ascii.h>
#include <curl/curl.h>

namespace npuc {
namespace {

constexpr long kMostRedirects = 10;

struct Transfer {
  CURL* handle;
  const HttpClient::Sink* sink;
  HttpResponse response = {};
  Status failure = {};

  void ReadHeaders() {
    long status = 0;
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    response.status = status;
    for (curl_header* each = nullptr;
         (each = curl_easy_nextheader(handle, CURLH_HEADER, -1, each)) != nullptr;) {
      response.headers[absl::AsciiStrToLower(each->name)] = each->value;
    }
  }
};

size_t TakeBody(char* data, size_t /*size*/, size_t count, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  if (transfer.response.status == 0) transfer.ReadHeaders();
  if (transfer.response.is_success())
    transfer.failure = (*transfer.sink)(transfer.response, {data, count});
  return transfer.failure.ok() ? count : 0;
}

const char* OrNull(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

using CurlText = std::unique_ptr<char, void (*)(void*)>;

}  // namespace

HttpClient::HttpClient(HttpSettings settings)
    : settings_(std::move(settings)), handle_(curl_easy_init(), curl_easy_cleanup) {}

StatusOr<HttpResponse> HttpClient::Head(const std::string& url) const {
  return Perform(url, 0, nullptr);
}

StatusOr<HttpResponse> HttpClient::Get(const std::string& url, uint64_t first, Sink sink) const {
  return Perform(url, first, &sink);
}

StatusOr<HttpResponse> HttpClient::Perform(const std::string& url, uint64_t first,
                                           const Sink* sink) const {
  CURL* curl = handle_.get();
  if (!curl) return SystemFailure("cannot start libcurl");
  Transfer transfer{curl, sink};
  std::array<char, CURL_ERROR_SIZE> detail{};
  const std::string range = first > 0 ? StrCat(first, "-") : "";
  curl_easy_reset(curl);
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "npuc");
  curl_easy_setopt(curl, CURLOPT_NOBODY, sink ? 0L : 1L);
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, sink ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_MAXREDIRS, kMostRedirects);
  curl_easy_setopt(curl, CURLOPT_RANGE, OrNull(range));
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, static_cast<long>(settings_.connect_seconds));
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, static_cast<long>(settings_.silent_seconds));
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_CAINFO, OrNull(settings_.ca_file.native()));
  curl_easy_setopt(curl, CURLOPT_CAPATH, OrNull(settings_.ca_folder.native()));
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail.data());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, TakeBody);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  if (url.starts_with("http:")) curl_easy_setopt(curl, CURLOPT_PROXY, OrNull(settings_.http_proxy));
  if (!settings_.bearer_token.empty()) {
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, settings_.bearer_token.c_str());
  }
  const CURLcode code = curl_easy_perform(curl);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, nullptr);
  ABSL_RETURN_IF_ERROR(transfer.failure);
  if (code != CURLE_OK)
    return SystemFailure(detail[0] != 0 ? detail.data() : curl_easy_strerror(code));
  transfer.ReadHeaders();
  return std::move(transfer.response);
}

std::string UrlEncoded(std::string_view text) {
  if (text.empty()) return "";
  return CurlText(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free)
      .get();
}

std::string UrlDecoded(std::string_view text) {
  if (text.empty()) return "";
  return CurlText(curl_easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), nullptr),
                  curl_free)
      .get();
}

}  // namespace npuc

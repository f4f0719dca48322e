// HTTP and HTTPS, through libcurl.
#pragma once

#include <absl/functional/function_ref.h>

#include <map>

#include "support/system.h"

namespace npuc {

// The certificates that the operating system trusts. Either path may be empty.
struct CertificateStore {
  fs::path file;
  fs::path folder;
};
CertificateStore SystemCertificates();

struct HttpSettings {
  // Goes to the request's own host, and to none that it redirects to.
  std::string bearer_token;
  // Where the trusted certificates are. Either may be empty.
  fs::path ca_file;
  fs::path ca_folder;
  // For plain HTTP. libcurl itself reads the other proxy variables.
  std::string http_proxy;
  // How long a connection may take to open, and how long it may then be silent.
  int64_t connect_seconds = 10;
  int64_t silent_seconds = 10;
};

struct HttpResponse {
  // Empty if absent. `name` is in lower case.
  std::string Header(const std::string& name) const {
    return headers.contains(name) ? headers.at(name) : "";
  }
  bool is_success() const { return status / 100 == 2; }

  int64_t status = 0;
  std::map<std::string, std::string> headers;
  // The absolute URL of a redirect that was not followed. Otherwise empty.
  std::string redirect;
};

// Keeps its connections open between requests. An error means that no whole response came, and
// never shows a URL, since a redirect's may be signed.
class HttpClient {
 public:
  // Is given the body of a successful response, a piece at a time.
  using Sink = absl::FunctionRef<Status(const HttpResponse&, std::string_view piece)>;

  explicit HttpClient(HttpSettings settings);

  // Follows no redirect.
  StatusOr<HttpResponse> Head(const std::string& url) const;
  // Asks for the bytes from `first` on. The status is 206 if the server obeys.
  StatusOr<HttpResponse> Get(const std::string& url, uint64_t first, Sink sink) const;

 private:
  StatusOr<HttpResponse> Perform(const std::string& url, uint64_t first, const Sink* sink) const;

  HttpSettings settings_;
  std::unique_ptr<void, void (*)(void*)> handle_;
};

// The scheme, the host in lower case, and the port, as in "https://hf.co:443".
StatusOr<std::string> UrlOrigin(const std::string& url);

// Percent-encoding, of all but letters, digits and "-._~".
StatusOr<std::string> UrlEncoded(std::string_view text);
StatusOr<std::string> UrlDecoded(std::string_view text);

}  // namespace npuc

// The three requests that npuc makes of the hub.
#pragma once

#include <functional>

#include "frontends/hub/name.h"
#include "frontends/hub/settings.h"

namespace npuc::hub {

struct Listing {
  std::string commit;
  // Paths from the repository's root.
  std::vector<std::string> files;
};

struct RemoteFile {
  std::string url;
  // Names the content, and so the file in the cache.
  std::string etag;
  std::optional<uint64_t> size;
};

// A refusal is bad input, and an outage is a system failure. No error holds the token.
class Client {
 public:
  using Progress = std::function<void(uint64_t done, uint64_t total)>;

  Client(const Settings& settings, std::string repository)
      : endpoint_(settings.endpoint),
        repository_(std::move(repository)),
        has_token_(!settings.http.bearer_token.empty()),
        http_(settings.http) {}

  StatusOr<Listing> List(const std::string& revision) const;
  StatusOr<RemoteFile> Describe(const std::string& commit, const std::string& file) const;
  // Appends the rest of the file to `partial`, which is whole and verified on success. After an
  // outage, `partial` keeps what came.
  Status Download(const RemoteFile& file, const fs::path& partial, const Progress& progress) const;

 private:
  StatusOr<HttpResponse> Checked(StatusOr<HttpResponse> response) const;
  Status Continue(const RemoteFile& file, const fs::path& partial, const Progress& progress) const;

  std::string endpoint_;
  std::string repository_;
  bool has_token_;
  HttpClient http_;
};

}  // namespace npuc::hub

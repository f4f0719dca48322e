// The three requests that npuc makes of the hub.
#pragma once

#include <functional>

#include "frontends/hub/backoff.h"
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
  // The most bytes to take, whether or not the hub states a size.
  uint64_t limit = UINT64_MAX;
};

// A refusal is bad input, and an outage is a system failure. No error holds the token.
class Client {
 public:
  using Progress = std::function<void(uint64_t done, uint64_t total)>;
  using Log = std::function<void(std::string_view line)>;

  // `log`, which may be null, is told of long waits.
  Client(const Settings& settings, std::string repository, Log log)
      : endpoint_(settings.endpoint),
        repository_(std::move(repository)),
        has_token_(!settings.http.bearer_token.empty()),
        log_(std::move(log)),
        http_(settings.http) {}

  // With `has_fallback`, an outage is waited out only if it is short.
  StatusOr<Listing> List(const std::string& revision, bool has_fallback) const;
  StatusOr<RemoteFile> Describe(const std::string& commit, const std::string& file) const;
  // Appends the rest of the file to `partial`, which is whole and verified on success. After an
  // outage, `partial` keeps what came.
  Status Download(const RemoteFile& file, const fs::path& partial, const Progress& progress) const;

 private:
  // The hub counts requests in windows of 5 minutes.
  static constexpr Backoff::Duration kLongestWait = std::chrono::minutes(15);

  // Repeats an attempt that meets an outage.
  Status Persist(absl::FunctionRef<Status(Backoff&)> attempt,
                 Backoff::Duration longest_wait = kLongestWait) const;
  Status Check(const StatusOr<HttpResponse>& response, Backoff& backoff) const;
  Status Continue(const RemoteFile& file, const fs::path& partial, const Progress& progress,
                  Backoff& backoff) const;

  std::string endpoint_;
  std::string repository_;
  bool has_token_;
  Log log_;
  HttpClient http_;
};

}  // namespace npuc::hub

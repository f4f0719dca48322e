#include "frontends/hub/client.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "support/json.h"
#include "support/paths.h"
#include "support/sha256.h"

namespace npuc::hub {
namespace {

constexpr uint64_t kLargestListing = 64 * kMiB;
constexpr int kMostRenames = 5;
// An attempt that brought new bytes does not count.
constexpr int kAttempts = 3;
constexpr size_t kSha256Digits = 64;

// The hub's commits and etags become names in the cache.
bool IsPlainName(std::string_view text) {
  constexpr size_t kLongest = 128;
  return !text.empty() && text.size() <= kLongest && std::ranges::all_of(text, [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_';
  });
}

uint64_t SizeOrZero(const fs::path& path) {
  std::error_code error;
  const uint64_t size = fs::file_size(path, error);
  return error ? 0 : size;
}

// The etag of a large file is its SHA-256.
Status Verify(const RemoteFile& file, const fs::path& path) {
  const uint64_t size = SizeOrZero(path);
  if (size != file.size.value_or(size))
    return SystemFailure("it came with ", size, " bytes, not ", *file.size);
  if (file.etag.size() != kSha256Digits) return OkStatus();
  ABSL_ASSIGN_OR_RETURN(const std::string digest, Sha256(path));
  return digest == file.etag ? OkStatus()
                             : SystemFailure("it came damaged: its SHA-256 is not the hub's");
}

// Repeats an attempt that met an outage.
Status Persist(absl::FunctionRef<Status()> attempt, absl::FunctionRef<uint64_t()> advance) {
  uint64_t furthest = advance();
  for (int failures = 1;; ++failures) {
    Status status = attempt();
    if (advance() > furthest) failures = 0;
    furthest = std::max(furthest, advance());
    if (!absl::IsUnavailable(status) || failures == kAttempts) return status;
    std::this_thread::sleep_for(std::chrono::milliseconds(250 * failures));
  }
}

template <typename T>
StatusOr<T> Persist(absl::FunctionRef<StatusOr<T>()> request) {
  StatusOr<T> result;
  ABSL_RETURN_IF_ERROR(
      Persist([&] { return (result = request()).status(); }, [] { return uint64_t{0}; }));
  return result;
}

}  // namespace

// The server's own message is left out, since it may repeat the token.
StatusOr<HttpResponse> Client::Checked(StatusOr<HttpResponse> response) const {
  if (!response.ok()) return Within(response.status(), "cannot reach the hub");
  const int64_t status = response->status;
  if (status < 400) return response;
  if (status == 408 || status == 429 || status >= 500)
    return SystemFailure("the hub answers ", status, "; try again later");
  const std::string code = response->Header("x-error-code");
  const char* login = "set HF_TOKEN to a token of that account, or run `hf auth login`";
  if (code == "GatedRepo") {
    return BadInput(
        "the model is gated: ask for access at https://huggingface.co/", repository_,
        has_token_ ? ", with the account that your token is of, and let the token read gated models"
                   : StrCat(", and then ", login));
  }
  if (code == "RevisionNotFound") return BadInput("the repository has no such revision");
  if (code == "EntryNotFound") return BadInput("the repository has no such file");
  return BadInput("the hub answers ", status,
                  ": there is no such model, or it is private or gated. If you have access, ",
                  has_token_ ? "check that HF_TOKEN is valid and may read it"
                             : "set HF_TOKEN, or run `hf auth login`");
}

StatusOr<Listing> Client::List(const std::string& revision) const {
  ABSL_ASSIGN_OR_RETURN(const std::string encoded, UrlEncoded(revision));
  const std::string url = StrCat(endpoint_, "/api/models/", repository_, "/revision/", encoded);
  std::string text;
  const auto append = [&](const HttpResponse& /*response*/, std::string_view piece) {
    return text.append(piece).size() <= kLargestListing ? OkStatus()
                                                        : BadInput("its list of files is too long");
  };
  const auto request = [&] {
    text.clear();
    return Checked(http_.Get(url, 0, append));
  };
  ABSL_RETURN_IF_ERROR(Persist<HttpResponse>(request).status());
  const Json info = ParseJsonObject(text).value_or(Json::object());
  const Json* commit = FindMember(info, {"sha"});
  const Json* siblings = FindMember(info, {"siblings"});
  if (!commit || !commit->is_string() || !IsPlainName(commit->get<std::string>()) || !siblings)
    return SystemFailure(
        "the hub's answer names no commit and no files; check HF_ENDPOINT and any proxy");
  Listing listing{commit->get<std::string>()};
  for (const Json& sibling : *siblings) {
    const Json* name = FindMember(sibling, {"rfilename"});
    if (name && name->is_string() && StaysInside(name->get<std::string>()))
      listing.files.push_back(*name);
  }
  return listing;
}

StatusOr<RemoteFile> Client::Describe(const std::string& commit, const std::string& file) const {
  ABSL_ASSIGN_OR_RETURN(const std::string encoded, UrlEncoded(file));
  std::string url = StrCat(endpoint_, "/", repository_, "/resolve/", commit, "/",
                           absl::StrReplaceAll(encoded, {{"%2F", "/"}}));
  const RemoteFile original{url};
  const std::string origin = endpoint_.substr(0, endpoint_.find('/', endpoint_.find("//") + 2));
  for (int renames = 0; renames <= kMostRenames; ++renames) {
    ABSL_ASSIGN_OR_RETURN(const HttpResponse response,
                          Persist<HttpResponse>([&] { return Checked(http_.Head(url)); }));
    // A large file is a redirect to a storage server, with its own etag and size in these headers.
    std::string etag = response.Header("x-linked-etag");
    std::string size = response.Header("x-linked-size");
    const std::string location = response.Header("location");
    if (size.empty() && !response.is_success() && location.starts_with('/') &&
        !location.starts_with("//")) {
      url = origin + location;
      continue;
    }
    if (etag.empty()) etag = response.Header("etag");
    if (size.empty() && response.is_success()) size = response.Header("content-length");
    RemoteFile remote = original;
    remote.etag = absl::StrReplaceAll(absl::StripPrefix(etag, "W/"), {{"\"", ""}});
    if (!IsPlainName(remote.etag)) return SystemFailure("the hub gives it no usable ETag");
    if (uint64_t bytes = 0; absl::SimpleAtoi(size, &bytes)) remote.size = bytes;
    return remote;
  }
  return SystemFailure("the hub redirects it in a circle");
}

Status Client::Continue(const RemoteFile& file, const fs::path& partial,
                        const Progress& progress) const {
  // Without a size, a cut transfer could not be told from a whole file.
  uint64_t done = SizeOrZero(partial) <= file.size.value_or(0) ? SizeOrZero(partial) : 0;
  std::ofstream out(partial, std::ios::binary | (done > 0 ? std::ios::app : std::ios::trunc));
  const auto cannot_write = [&] {
    return PathError({errno, std::generic_category()}, "write", partial);
  };
  if (!out) return cannot_write();
  if (done == file.size) return OkStatus();
  bool has_begun = false;
  Status written;
  const auto append = [&](const HttpResponse& response, std::string_view piece) {
    constexpr int64_t kPartialContent = 206;
    if (!std::exchange(has_begun, true) && response.status != kPartialContent) {
      out = std::ofstream(partial, std::ios::binary | std::ios::trunc);
      done = 0;
    }
    done += piece.size();
    if (done > file.size.value_or(done))
      return written = SystemFailure("it is longer than the hub says");
    if (!(out << piece)) return written = cannot_write();
    if (progress) progress(done, file.size.value_or(done));
    return written;
  };
  const StatusOr<HttpResponse> response = Checked(http_.Get(file.url, done, append));
  ABSL_RETURN_IF_ERROR(written);
  if (!out.flush()) return cannot_write();
  return response.status();
}

Status Client::Download(const RemoteFile& file, const fs::path& partial,
                        const Progress& progress) const {
  const auto attempt = [&]() -> Status {
    ABSL_RETURN_IF_ERROR(Continue(file, partial, progress));
    Status verified = Verify(file, partial);
    if (std::error_code ignored; !verified.ok()) fs::remove(partial, ignored);
    return verified;
  };
  return Persist(attempt, [&] { return SizeOrZero(partial); });
}

}  // namespace npuc::hub

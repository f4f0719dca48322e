#include "frontends/hub/client.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "support/digest.h"
#include "support/json.h"
#include "support/paths.h"

namespace npuc::hub {
namespace {

constexpr uint64_t kLargestListing = 64 * kMiB;
constexpr int kMostHubRedirects = 20;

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

// The etag of a large file is its SHA-256, and that of a small file is its hash as a git blob.
StatusOr<bool> MatchesEtag(const fs::path& path, std::string etag) {
  constexpr size_t kSha1Digits = 40;
  constexpr size_t kSha256Digits = 64;
  absl::AsciiStrToLower(&etag);
  if (!std::ranges::all_of(etag, absl::ascii_isxdigit) ||
      (etag.size() != kSha1Digits && etag.size() != kSha256Digits))
    return true;
  const DigestKind kind = etag.size() == kSha1Digits ? DigestKind::kSha1 : DigestKind::kSha256;
  if (kind == DigestKind::kSha1) {
    const std::string header = StrCat("blob ", SizeOrZero(path)) + '\0';
    ABSL_ASSIGN_OR_RETURN(const std::string as_blob, DigestOf(kind, path, header));
    if (as_blob == etag) return true;
  }
  // A mirror may give the plain hash of a small file too.
  ABSL_ASSIGN_OR_RETURN(const std::string plain, DigestOf(kind, path));
  return plain == etag;
}

Status Verify(const RemoteFile& file, const fs::path& path) {
  const uint64_t size = SizeOrZero(path);
  if (size != file.size.value_or(size))
    return SystemFailure("it came with ", size, " bytes, not ", *file.size);
  ABSL_ASSIGN_OR_RETURN(const bool matches, MatchesEtag(path, file.etag));
  return matches ? OkStatus() : SystemFailure("it came damaged: its hash is not the hub's");
}

// The offset in the file of a response's first byte. Nothing if the response does not say.
std::optional<uint64_t> FirstByteOf(const HttpResponse& response) {
  constexpr int64_t kPartialContent = 206;
  if (response.status != kPartialContent) return 0;
  const std::string header = response.Header("content-range");
  const std::string_view range = absl::StripPrefix(header, "bytes");
  uint64_t first = 0;
  return absl::SimpleAtoi(range.substr(0, range.find('-')), &first) ? std::optional(first)
                                                                    : std::nullopt;
}

// The token follows a redirect only to these.
bool IsHubOrigin(const std::string& origin, const std::string& endpoint) {
  return origin == UrlOrigin(endpoint).value_or("") || origin == "https://huggingface.co:443" ||
         origin == "https://hf.co:443";
}

}  // namespace

Status Client::Persist(absl::FunctionRef<Status(Backoff&)> attempt,
                       Backoff::Duration longest_wait) const {
  for (Backoff backoff;;) {
    Status status = attempt(backoff);
    const auto wait = absl::IsUnavailable(status) ? backoff.Next() : std::nullopt;
    if (!wait) return status;
    const int64_t seconds = std::chrono::duration_cast<std::chrono::seconds>(*wait).count();
    if (*wait > longest_wait)
      return SystemFailure(status.message(), "; try again in ", seconds, " s");
    if (seconds > 1 && log_) log_(StrCat(status.message(), "; trying again in ", seconds, " s"));
    std::this_thread::sleep_for(*wait);
  }
}

// The server's own message is left out, since it may repeat the token.
Status Client::Check(const StatusOr<HttpResponse>& response, Backoff& backoff) const {
  if (!response.ok()) return Within(response.status(), "cannot reach the hub");
  const int64_t status = response->status;
  if (status < 400) return OkStatus();
  if (status == 408 || status == 429 || status >= 500) {
    backoff.NoteOutage(*response);
    return SystemFailure("the hub answers ", status,
                         status == 429 ? " (too many requests)" : " (an outage)");
  }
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

StatusOr<Listing> Client::List(const std::string& revision, bool has_fallback) const {
  ABSL_ASSIGN_OR_RETURN(const std::string encoded, UrlEncoded(revision));
  const std::string url = StrCat(endpoint_, "/api/models/", repository_, "/revision/", encoded);
  std::string text;
  const auto append = [&](const HttpResponse& /*response*/, std::string_view piece) {
    return text.append(piece).size() <= kLargestListing ? OkStatus()
                                                        : BadInput("its list of files is too long");
  };
  const auto request = [&](Backoff& backoff) {
    text.clear();
    return Check(http_.Get(url, 0, append), backoff);
  };
  ABSL_RETURN_IF_ERROR(Persist(request, has_fallback ? std::chrono::seconds(3) : kLongestWait));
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
  RemoteFile remote{url};
  for (int redirects = 0; redirects <= kMostHubRedirects; ++redirects) {
    StatusOr<HttpResponse> head;
    ABSL_RETURN_IF_ERROR(
        Persist([&](Backoff& backoff) { return Check(head = http_.Head(url), backoff); }));
    const HttpResponse& response = *head;
    // A large file is a redirect to a storage server, with its own etag and size in these headers.
    std::string etag = response.Header("x-linked-etag");
    std::string size = response.Header("x-linked-size");
    if (const auto origin = UrlOrigin(response.redirect);
        size.empty() && origin.ok() && IsHubOrigin(*origin, endpoint_)) {
      url = response.redirect;
      // libcurl would not carry the token from a mirror to the hub.
      if (origin != UrlOrigin(remote.url)) remote.url = url;
      continue;
    }
    if (etag.empty()) etag = response.Header("etag");
    if (size.empty() && response.is_success()) size = response.Header("content-length");
    remote.etag = absl::StrReplaceAll(absl::StripPrefix(etag, "W/"), {{"\"", ""}});
    if (!IsPlainName(remote.etag)) return SystemFailure("the hub gives it no usable ETag");
    if (uint64_t bytes = 0; absl::SimpleAtoi(size, &bytes)) remote.size = bytes;
    return remote;
  }
  return SystemFailure("the hub redirects it in a circle");
}

Status Client::Continue(const RemoteFile& file, const fs::path& partial, const Progress& progress,
                        Backoff& backoff) const {
  // Without a size, a cut transfer could not be told from a whole file.
  uint64_t done = SizeOrZero(partial) <= file.size.value_or(0) ? SizeOrZero(partial) : 0;
  std::ofstream out(partial, std::ios::binary | (done > 0 ? std::ios::app : std::ios::trunc));
  const auto cannot_write = [&] {
    return PathError({errno, std::generic_category()}, "write", partial);
  };
  const auto start_over = [&] {
    out.close();
    out.open(partial, std::ios::binary | std::ios::trunc);
    done = 0;
  };
  if (!out) return cannot_write();
  if (done == file.size) return OkStatus();
  bool has_begun = false;
  const auto append = [&](const HttpResponse& response, std::string_view piece) {
    if (const uint64_t first = FirstByteOf(response).value_or(done);
        !std::exchange(has_begun, true) && first != done) {
      start_over();
      if (first != 0) return SystemFailure("the server sends another range than was asked for");
    }
    done += piece.size();
    if (done > file.limit || done > file.size.value_or(done)) {
      start_over();
      return file.size ? SystemFailure("it is longer than the hub says")
                       : BadInput("it is longer than the limit of ", file.limit, " bytes");
    }
    if (!(out << piece)) return cannot_write();
    if (progress) progress(done, file.size.value_or(done));
    return OkStatus();
  };
  Status written;
  const StatusOr<HttpResponse> response =
      http_.Get(file.url, done, [&](const HttpResponse& head, std::string_view piece) {
        return written = append(head, piece);
      });
  ABSL_RETURN_IF_ERROR(written);
  if (constexpr int64_t kBadRange = 416; response.ok() && response->status == kBadRange) {
    start_over();
    return SystemFailure("the server refuses to resume it");
  }
  return out.flush() ? Check(response, backoff) : cannot_write();
}

Status Client::Download(const RemoteFile& file, const fs::path& partial,
                        const Progress& progress) const {
  if (file.size > file.limit)
    return BadInput("it has ", *file.size, " bytes; the limit is ", file.limit);
  uint64_t furthest = SizeOrZero(partial);
  return Persist([&](Backoff& backoff) {
    Status status = Continue(file, partial, progress, backoff);
    if (status.ok()) {
      status = Verify(file, partial);
      if (std::error_code ignored; !status.ok()) fs::remove(partial, ignored);
    } else if (const uint64_t size = SizeOrZero(partial); size > furthest) {
      furthest = size;
      backoff.NoteProgress();
    }
    return status;
  });
}

}  // namespace npuc::hub

#include "frontends/hub/snapshot.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "support/json.h"
#include "support/os/locks.h"
#include "support/paths.h"
#include "support/staged_folder.h"

namespace npuc::hub {
namespace {

Observer& TheObserver() {
  static Observer observer;
  return observer;
}

Status CreateParent(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  return error ? PathError(error, "create", path.parent_path()) : OkStatus();
}

// The official client keeps its locks in the same place.
StatusOr<std::unique_ptr<Lock>> Lock(const fs::path& root, const std::string& name) {
  const fs::path file = root.parent_path() / ".locks" / root.filename() / (name + ".lock");
  ABSL_RETURN_IF_ERROR(CreateParent(file));
  return Lock::OfFile(file);
}

// Puts a blob's content at `place`, for a file system with no symbolic links. A blob that an
// earlier download left may have links to it, and so stays.
Status PlaceWithoutLink(const fs::path& blob, bool is_new, const fs::path& place) {
  std::error_code error;
  const fs::path whole = is_new ? blob : fs::path(blob) += ".copy";
  if (!is_new) fs::copy_file(blob, whole, fs::copy_options::overwrite_existing, error);
  if (!error) RenameFile(whole, place, error);
  return error ? PathError(error, "create", place) : OkStatus();
}

}  // namespace

void ObserveDownloads(Observer observer) { TheObserver() = std::move(observer); }

StatusOr<Snapshot> Snapshot::Open(const Name& name) {
  ABSL_ASSIGN_OR_RETURN(const Settings settings, Settings::FromEnvironment());
  Snapshot snapshot;
  snapshot.revision_ = name.revision;
  snapshot.makes_links_ = settings.makes_links;
  snapshot.root_ =
      settings.cache / ("models--" + absl::StrReplaceAll(name.repository, {{"/", "--"}}));
  if (settings.is_offline) {
    ABSL_RETURN_IF_ERROR(Within(snapshot.ListCached(), "HF_HUB_OFFLINE is set"));
    return snapshot;
  }
  auto client = std::make_unique<Client>(settings, name.repository, TheObserver().log);
  const bool is_cached = snapshot.ListCached().ok();
  StatusOr<Listing> listing = client->List(name.revision, is_cached);
  if (absl::IsUnavailable(listing.status()) && is_cached) {
    if (const auto& log = TheObserver().log)
      log(StrCat("using the cached commit ", snapshot.commit(), "; ", listing.status().message()));
    return snapshot;
  }
  ABSL_ASSIGN_OR_RETURN(snapshot.listing_, std::move(listing));
  snapshot.client_ = std::move(client);
  return snapshot;
}

Status Snapshot::ListCached() {
  const std::string commit =
      ReadFile(root_ / "refs" / PathFromText(revision_), kKiB).value_or(revision_);
  listing_ = {std::string(absl::StripAsciiWhitespace(commit))};
  std::error_code error;
  if (!listing_.commit.empty() && StaysInside(listing_.commit)) {
    for (const auto& entry : fs::recursive_directory_iterator(folder(), error)) {
      if (entry.is_regular_file(error))
        listing_.files.push_back(PathText(entry.path().lexically_relative(folder())));
    }
  }
  if (!listing_.files.empty()) return OkStatus();
  return BadInput("the cache ", PathText(root_.parent_path()),
                  " does not have this revision of the model");
}

bool Snapshot::Has(const std::string& file) const {
  return std::ranges::count(listing_.files, file) > 0;
}

std::vector<std::string> Snapshot::FilesIn(const std::string& folder) const {
  const std::string prefix = folder.empty() ? "" : folder + "/";
  std::vector<std::string> names;
  for (const std::string& file : listing_.files) {
    if (file.starts_with(prefix) && file.find('/', prefix.size()) == std::string::npos)
      names.push_back(file.substr(prefix.size()));
  }
  std::ranges::sort(names);
  return names;
}

Status Snapshot::Fetch(const std::string& file, uint64_t limit) const {
  const fs::path link = folder() / PathFromText(file);
  std::error_code error;
  if (!client_ || !Has(file) || fs::exists(link, error)) return OkStatus();
  ABSL_ASSIGN_OR_RETURN(RemoteFile remote, Within(client_->Describe(commit(), file), file));
  remote.limit = limit;
  const fs::path blob = root_ / "blobs" / remote.etag;
  for (const fs::path& path : {link, blob}) ABSL_RETURN_IF_ERROR(CreateParent(path));
  ABSL_ASSIGN_OR_RETURN(const auto lock, Lock(root_, remote.etag));
  if (fs::exists(link, error)) return OkStatus();
  const bool is_new = !fs::exists(blob, error);
  if (is_new) {
    const fs::path partial = fs::path(blob) += ".incomplete";
    const auto progress = [&](uint64_t done, uint64_t total) {
      if (TheObserver().progress) TheObserver().progress(file, done, total);
    };
    ABSL_RETURN_IF_ERROR(Within(client_->Download(remote, partial, progress), file));
    RenameFile(partial, blob, error);
    if (error) return PathError(error, "rename", partial);
  }
  // A link whose blob was deleted may be in the way.
  fs::remove(link, error);
  if (makes_links_) fs::create_symlink(blob.lexically_relative(link.parent_path()), link, error);
  // Wine reports success, and makes nothing.
  return makes_links_ && !error && fs::is_symlink(link, error)
             ? OkStatus()
             : PlaceWithoutLink(blob, is_new, link);
}

bool Snapshot::MayMiss(const std::string& file) const {
  if (Has(file)) return false;
  const fs::path mark = root_ / ".no_exist" / commit() / PathFromText(file);
  if (std::error_code ignored; fs::exists(mark, ignored)) return false;
  if (client_) {
    // A cache that is only read still serves.
    WriteFileAtomically(mark, "").IgnoreError();
    return false;
  }
  const std::string text =
      ReadFile(root_ / "trees" / (commit() + ".json"), kLargestJsonFile).value_or("");
  const Json tree = ParseJsonObject(text).value_or(Json::object());
  return !tree.contains("files") || FindMember(tree, {"files", file});
}

Status Snapshot::Finish() const {
  const fs::path ref = root_ / "refs" / PathFromText(revision_);
  if (!client_ || revision_ == commit() || ReadFile(ref, kKiB).value_or("") == commit())
    return OkStatus();
  // Another build may be writing the same ref.
  ABSL_ASSIGN_OR_RETURN(const auto lock, Lock(root_, "refs"));
  return WriteFileAtomically(ref, commit());
}

}  // namespace npuc::hub

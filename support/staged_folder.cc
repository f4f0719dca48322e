#include "support/staged_folder.h"

#include <algorithm>
#include <fstream>

#include "support/paths.h"

namespace npuc {
namespace {

Status Rename(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::create_directories(to.parent_path(), error);
  if (!error) RenameFile(from, to, error);
  return error ? PathError(error, "move a file to", to) : OkStatus();
}

// The path ".NAME<suffix>" in the same folder as `path`, so that a rename between them is atomic.
fs::path HiddenSibling(const fs::path& path, std::string_view suffix) {
  return path.parent_path() / PathFromText(StrCat(".", PathText(path.filename()), suffix));
}

Status Busy(const fs::path& destination) {
  return BadInput("another build is writing ", PathText(destination), "; wait for it");
}

Status SyncTree(const fs::path& folder) {
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_symlink() && !entry.is_other()) ABSL_RETURN_IF_ERROR(SyncToDisk(entry.path()));
  }
  return SyncToDisk(folder);
}

}  // namespace

bool StagedFolder::WasInterrupted(const fs::path& destination) {
  std::error_code ignored;
  const fs::path target = fs::canonical(destination, ignored);
  return std::ranges::any_of(
      std::array{target / kName, HiddenSibling(target, kName)}, [&](const fs::path& staging) {
        return fs::exists(staging / "old", ignored) || fs::exists(staging / "ready", ignored);
      });
}

StatusOr<StagedFolder> StagedFolder::Begin(const fs::path& destination, fs::path index) {
  StagedFolder folder;
  folder.index_ = std::move(index);
  std::error_code error;
  fs::path& target = folder.destination_;
  target = fs::weakly_canonical(fs::absolute(destination), error);
  if (error) return PathError(error, "resolve", destination);
  if (!target.has_filename()) target = target.parent_path();

  const fs::path beside = HiddenSibling(target, kName);
  if (!fs::exists(target) || fs::exists(beside, error)) ABSL_RETURN_IF_ERROR(folder.Claim(beside));
  if (fs::exists(target)) {
    if (folder.lock_) fs::remove_all(beside, error);
    ABSL_RETURN_IF_ERROR(folder.Claim(target / kName));
  }
  fs::create_directory(folder.path(), error);
  if (error) return PathError(error, "create a folder in", folder.staging_);
  if (folder.staging_ == beside) return folder;

  // Made inside, the staging folder has inherited the destination's group and access rules. If it
  // can move out, then its files can move in, and a killed build leaves nothing in the destination.
  fs::rename(folder.staging_, beside, error);
  if (!error) {
    folder.staging_ = beside;
  } else if (fs::exists(beside, error)) {
    return Busy(target);
  }
  return folder;
}

Status StagedFolder::Claim(fs::path staging) {
  lock_.reset();
  staging_ = std::move(staging);
  std::error_code error;
  fs::create_directories(staging_, error);
  // Another build's folder was there, and has just moved on.
  if (error == std::errc::file_exists && !fs::is_symlink(staging_)) return Busy(destination_);
  if (error) return PathError(error, "create a folder in", staging_.parent_path());
  ABSL_ASSIGN_OR_RETURN(lock_, Lock::TryFolder(staging_));
  if (!lock_) return Busy(destination_);
  return Recover();
}

// While "old" fills, the earlier files can go back. Once "new" is renamed to "ready", the new files
// must go in.
Status StagedFolder::Recover() const {
  const fs::path ready = staging_ / "ready";
  const fs::path old = staging_ / "old";
  if (fs::exists(ready) || fs::exists(old))
    ABSL_RETURN_IF_ERROR(MoveIn(fs::exists(ready) ? ready : old));
  for (const fs::path& part : {old, ready, path()}) {
    std::error_code error;
    fs::remove_all(part, error);
    if (error) return PathError(error, "clear", part);
  }
  return OkStatus();
}

StagedFolder::~StagedFolder() {
  std::error_code ignored;
  // Files that could not be moved back stay for the next build.
  if (!lock_ || fs::exists(staging_ / "old", ignored) || fs::exists(staging_ / "ready", ignored))
    return;
  fs::remove_all(staging_, ignored);
}

Status StagedFolder::MoveIn(const fs::path& from) const {
  std::vector<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(from)) {
    if (entry.is_symlink() || !entry.is_directory())
      files.push_back(entry.path().lexically_relative(from));
  }
  std::ranges::partition(files, [&](const fs::path& file) { return file != index_; });
  for (const fs::path& file : files) ABSL_RETURN_IF_ERROR(Rename(from / file, destination_ / file));
  return OkStatus();
}

Status StagedFolder::Exchange(const std::vector<fs::path>& obsolete) const {
  std::vector<fs::path> leaving = obsolete;
  std::ranges::partition(leaving, [&](const fs::path& file) { return file == index_; });
  for (const fs::path& file : leaving) {
    ABSL_RETURN_IF_ERROR(Rename(destination_ / file, staging_ / "old" / file));
    std::error_code not_empty;
    for (fs::path above = file.parent_path(); !above.empty(); above = above.parent_path())
      fs::remove(destination_ / above, not_empty);
  }
  return Rename(path(), staging_ / "ready");
}

Status StagedFolder::Publish(const std::vector<fs::path>& obsolete, bool sync) const {
  if (sync) ABSL_RETURN_IF_ERROR(SyncTree(path()));
  if (!fs::exists(destination_)) {
    ABSL_RETURN_IF_ERROR(Rename(path(), destination_));
    return sync ? SyncToDisk(destination_.parent_path()) : OkStatus();
  }
  Status status = Exchange(obsolete);
  status.Update(Recover());
  ABSL_RETURN_IF_ERROR(status);
  return sync ? SyncTree(destination_) : OkStatus();
}

Status WriteFileAtomically(const fs::path& path, std::string_view content) {
  std::error_code error;
  if (fs::is_other(fs::status(path, error))) {
    std::ofstream stream(path, std::ios::binary);
    return stream << content << std::flush ? OkStatus()
                                           : SystemFailure("cannot write to ", PathText(path));
  }
  const fs::path target = fs::weakly_canonical(fs::absolute(path), error);
  const fs::path staged = HiddenSibling(target, ".npuc-partial");
  fs::create_directories(target.parent_path(), error);
  fs::remove(staged, error);
  // The file is closed before it is renamed.
  Status status = [&] {
    const auto file = File::Create(staged, content.size());
    return file.ok() ? (*file)->WriteAt(0, AsBytes(content)) : file.status();
  }();
  if (status.ok()) {
    RenameFile(staged, target, error);
    if (error) status = PathError(error, "write", path);
  }
  fs::remove(staged, error);
  return status;
}

}  // namespace npuc

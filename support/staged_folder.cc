#include "support/staged_folder.h"

#include <fstream>

#include "support/paths.h"

namespace npuc {
namespace {

Status Rename(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  return error ? PathError(error, "move a folder to", to) : OkStatus();
}

// The path ".NAME<suffix>" in the same folder as `path`, so that a rename between them is atomic.
fs::path HiddenSibling(const fs::path& path, std::string_view suffix) {
  return path.parent_path() / PathFromText(StrCat(".", PathText(path.filename()), suffix));
}

Status SyncTree(const fs::path& folder) {
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    ABSL_RETURN_IF_ERROR(SyncToDisk(entry.path()));
  }
  return SyncToDisk(folder);
}

}  // namespace

StatusOr<StagedFolder> StagedFolder::Begin(const fs::path& destination) {
  StagedFolder folder;
  std::error_code error;
  fs::path& target = folder.destination_;
  target = fs::weakly_canonical(fs::absolute(destination), error);
  if (error) return PathError(error, "resolve", destination);
  if (!target.has_filename()) target = target.parent_path();

  folder.staging_ = HiddenSibling(target, ".npuc-staging");
  fs::create_directories(folder.staging_, error);
  if (error) return PathError(error, "create a folder in", target.parent_path());
  ABSL_ASSIGN_OR_RETURN(auto lock, FolderLock::TryAcquire(folder.staging_));
  if (!lock) return BadInput("another build is writing ", PathText(destination), "; wait for it");

  // A build that died between the two renames of Publish() has left the earlier output here.
  const fs::path displaced = folder.staging_ / "old";
  if (fs::exists(displaced) && !fs::exists(target)) ABSL_RETURN_IF_ERROR(Rename(displaced, target));
  folder.lock_ = std::move(lock);
  fs::remove_all(displaced, error);
  if (!error) fs::remove_all(folder.path(), error);
  if (!error) fs::create_directory(folder.path(), error);
  if (error) return PathError(error, "clear", folder.staging_);
  return folder;
}

StagedFolder::~StagedFolder() {
  std::error_code ignored;
  if (lock_) fs::remove_all(staging_, ignored);
}

Status StagedFolder::Publish(bool sync) const {
  if (sync) ABSL_RETURN_IF_ERROR(SyncTree(path()));
  Status status = fs::exists(destination_) ? ExchangeFolders(path(), destination_)
                                           : Rename(path(), destination_);
  if (absl::IsUnimplemented(status)) {
    ABSL_RETURN_IF_ERROR(Rename(destination_, staging_ / "old"));
    status = Rename(path(), destination_);
    if (!status.ok()) status.Update(Rename(staging_ / "old", destination_));
  }
  ABSL_RETURN_IF_ERROR(status);
  return sync ? SyncToDisk(destination_.parent_path()) : OkStatus();
}

Status ReplaceFile(const fs::path& path, std::string_view content) {
  std::error_code error;
  if (fs::is_other(fs::status(path, error))) {
    std::ofstream stream(path);
    return stream << content << std::flush ? OkStatus()
                                           : SystemFailure("cannot write to ", PathText(path));
  }
  const fs::path target = fs::weakly_canonical(fs::absolute(path), error);
  const fs::path staged = HiddenSibling(target, ".npuc-partial");
  fs::create_directories(target.parent_path(), error);
  fs::remove(staged, error);
  const auto file = File::Create(staged, content.size());
  Status status = file.ok() ? (*file)->WriteAt(0, AsBytes(content)) : file.status();
  if (status.ok()) {
    fs::rename(staged, target, error);
    if (error) status = PathError(error, "write", path);
  }
  fs::remove(staged, error);
  return status;
}

}  // namespace npuc

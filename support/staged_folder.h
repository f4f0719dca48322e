#pragma once

#include "support/system.h"

namespace npuc {

// An output folder that appears whole or not at all. Files are written to a hidden staging folder
// beside the destination, and Publish() renames them into place. The staging folder is locked
// against concurrent builds, and Begin() clears the leftovers of a build that was killed.
class StagedFolder {
 public:
  static StatusOr<StagedFolder> Begin(const fs::path& destination);

  StagedFolder(StagedFolder&&) = default;
  StagedFolder& operator=(StagedFolder&&) = delete;
  ~StagedFolder();

  // The folder to write the output files into.
  fs::path path() const { return staging_ / "new"; }

  // Replaces the destination with the staged files. With `sync`, the result survives a power cut.
  Status Publish(bool sync) const;

 private:
  StagedFolder() = default;

  fs::path destination_;
  fs::path staging_;
  std::unique_ptr<FolderLock> lock_;
};

// Creates or replaces a file atomically. If `path` is a device or a pipe, writes to it directly.
Status ReplaceFile(const fs::path& path, std::string_view content);

}  // namespace npuc

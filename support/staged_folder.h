#pragma once

#include "support/system.h"

namespace npuc {

// An output folder that appears whole or not at all. Files are written to a hidden sibling, which
// Publish() renames into place. The sibling is locked, so two builds cannot mix, and what a killed
// build left there is cleared by the next.
class StagedFolder {
 public:
  static StatusOr<StagedFolder> Begin(const fs::path& destination);

  StagedFolder(StagedFolder&&) = default;
  StagedFolder& operator=(StagedFolder&&) = delete;
  ~StagedFolder();

  // Where to write.
  fs::path path() const { return staging_ / "new"; }

  // Replaces whatever the destination holds. With `sync`, the result survives a power cut.
  Status Publish(bool sync) const;

 private:
  StagedFolder() = default;

  fs::path destination_;
  fs::path staging_;
  std::unique_ptr<FolderLock> lock_;
};

// Writes a file that appears whole or not at all. A device or a pipe is just written to.
Status ReplaceFile(const fs::path& path, std::string_view content);

}  // namespace npuc

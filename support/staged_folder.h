#pragma once

#include "support/os/locks.h"
#include "support/system.h"

namespace npuc {

// An output folder that gets all its new files or none. Files are written to a hidden staging
// folder, and Publish() renames them into place. A folder that exists is never replaced, so it
// keeps its identity, mode and owner. The staging folder lies beside it, or inside it if it is a
// mount point or its parent is read-only.
//
// The staging folder is locked against concurrent builds. Begin() undoes or finishes the work of a
// build that was killed.
class StagedFolder {
 public:
  // The staging folder's name inside an existing destination.
  static constexpr std::string_view kName = ".npuc-staging";

  // Whether a build was killed while it moved files, so that only Begin() can make the folder
  // whole.
  static bool WasInterrupted(const fs::path& destination);

  // `index` is the file that lists the others. It is the first to leave, and the last to arrive.
  static StatusOr<StagedFolder> Begin(const fs::path& destination, fs::path index);

  StagedFolder(StagedFolder&&) = default;
  StagedFolder& operator=(StagedFolder&&) = delete;
  ~StagedFolder();

  // The folder to write the output files into.
  fs::path path() const { return staging_ / "new"; }

  // Takes the `obsolete` files, whose paths are relative, out of the destination, and puts the
  // staged files in. With `sync`, the result survives a power cut.
  Status Publish(const std::vector<fs::path>& obsolete, bool sync) const;

 private:
  StagedFolder() = default;

  Status Claim(fs::path staging);
  Status Recover() const;
  Status Exchange(const std::vector<fs::path>& obsolete) const;
  // Moves each file below `from` to the same place in the destination.
  Status MoveIn(const fs::path& from) const;

  fs::path index_;
  fs::path destination_;
  fs::path staging_;
  std::unique_ptr<Lock> lock_;
};

// Creates or replaces a file atomically. If `path` is a device or a pipe, writes to it directly.
Status WriteFileAtomically(const fs::path& path, std::string_view content);

}  // namespace npuc

#include "support/paths.h"

#include <algorithm>

namespace npuc {
namespace {

fs::path Resolved(const fs::path& path) {
  std::error_code error;
  const fs::path absolute = fs::absolute(path.empty() ? "." : path, error);
  fs::path resolved = fs::weakly_canonical(absolute, error);
  if (error) resolved = absolute.lexically_normal();
  return resolved.has_filename() ? resolved : resolved.parent_path();
}

fs::path Portable(std::string_view path) {
  std::string slashed(path);
  std::ranges::replace(slashed, '\\', '/');
  return fs::path(slashed).lexically_normal();
}

// A cache keeps REPO/snapshots/REVISION/... as links to REPO/blobs/HASH.
bool IsCacheBlob(const fs::path& path, const fs::path& folder) {
  for (fs::path above = Resolved(folder); above.has_filename(); above = above.parent_path()) {
    if (above.filename() == "snapshots" && IsInside(path, above.parent_path() / "blobs")) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool IsInside(const fs::path& path, const fs::path& folder) {
  const fs::path outer = Resolved(folder);
  const fs::path inner = Resolved(path);
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

bool StaysInside(std::string_view relative) {
  const fs::path normal = Portable(relative);
  const bool has_drive = relative.size() > 1 && relative[1] == ':';
  return !normal.empty() && !normal.is_absolute() && !has_drive && *normal.begin() != ".." &&
         relative.find('\0') == std::string::npos;
}

StatusOr<fs::path> ResolveInside(const fs::path& folder, std::string_view relative) {
  if (!StaysInside(relative))
    return BadInput("the path '", relative, "' is not inside the folder of the file that names it");
  fs::path path = folder / Portable(relative);
  if (!IsInside(path, folder) && !IsCacheBlob(path, folder)) {
    return BadInput(path.string(), " is a link that leaves its folder; copy the file there");
  }
  return path;
}

StatusOr<std::shared_ptr<const File>> OpenModelFile(const fs::path& path) {
  NPUC_ASSIGN(auto file, File::Open(path));
  constexpr std::string_view kPointer = "version https://git-lfs";
  std::string start(std::min<uint64_t>(file->size(), kPointer.size()), '\0');
  NPUC_TRY(file->ReadAt(0, WritableBytes(start)));
  if (start == kPointer) {
    return BadInput(path.string(), " is a Git LFS pointer, not the file; run 'git lfs pull'");
  }
  return file;
}

}  // namespace npuc

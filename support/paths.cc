#include "support/paths.h"

#include <algorithm>

#include "absl/strings/ascii.h"

namespace npuc {
namespace {

// The absolute form of `path`, with symbolic links followed and no trailing slash.
fs::path Resolved(const fs::path& path) {
  std::error_code error;
  const fs::path absolute = fs::absolute(path.empty() ? "." : path, error);
  fs::path resolved = fs::weakly_canonical(absolute, error);
  if (error) resolved = absolute.lexically_normal();
  return resolved.has_filename() ? resolved : resolved.parent_path();
}

// Reads a path that may have been written on Windows, with backslashes as separators.
fs::path Portable(std::string_view path) {
  std::string slashed(path);
  std::ranges::replace(slashed, '\\', '/');
  return PathFromText(slashed).lexically_normal();
}

// Windows drops dots and spaces from a name's end, takes a colon for a stream within a file, and
// has devices in every folder.
bool IsPlainOnWindows(const fs::path& part) {
  const std::string name = absl::AsciiStrToLower(PathText(part));
  if (name != "." && (name.ends_with('.') || name.ends_with(' '))) return false;
  const std::string_view stem =
      absl::StripTrailingAsciiWhitespace(std::string_view(name).substr(0, name.find('.')));
  const bool is_port = stem.size() == 4 && (stem.starts_with("com") || stem.starts_with("lpt")) &&
                       absl::ascii_isdigit(stem[3]);
  constexpr std::string_view kDevices[] = {"con", "conin$", "conout$", "prn", "aux", "nul"};
  return name.find_first_of(":*?\"<>|") == std::string::npos && !is_port &&
         std::ranges::count(kDevices, stem) == 0;
}

// Whether `folder` is in a Hugging Face cache and `path` resolves to one of its blobs. The cache
// stores HUB/REPO/snapshots/REVISION/FILE as a symbolic link to HUB/REPO/blobs/HASH, which may link
// on to a store in HUB/blobs that all repositories share.
bool IsCacheBlob(const fs::path& path, const fs::path& folder) {
  for (fs::path above = Resolved(folder); above.has_filename(); above = above.parent_path()) {
    if (above.filename() != "snapshots") continue;
    const fs::path repository = above.parent_path();
    if (IsInside(path, repository / "blobs")) return true;
    if (PathText(repository.filename()).starts_with("models--") &&
        IsInside(path, repository.parent_path() / "blobs")) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::string PathText(const fs::path& path) {
  const std::u8string text = path.u8string();
  std::string plain(text.begin(), text.end());
  std::ranges::replace(plain, static_cast<char>(fs::path::preferred_separator), '/');
  return plain;
}

fs::path PathFromText(std::string_view text) { return std::u8string(text.begin(), text.end()); }

bool IsInside(const fs::path& path, const fs::path& folder) {
  const fs::path outer = Resolved(folder);
  const fs::path inner = Resolved(path);
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

bool StaysInside(std::string_view relative, System system) {
  const fs::path normal = Portable(relative);
  const bool has_drive = relative.size() > 1 && relative[1] == ':';
  return !normal.empty() && !normal.has_root_path() && !has_drive && *normal.begin() != ".." &&
         relative.find('\0') == std::string::npos &&
         (system != System::kWindows || std::ranges::all_of(normal, IsPlainOnWindows));
}

StatusOr<fs::path> ResolveInside(const fs::path& folder, std::string_view relative) {
  if (!StaysInside(relative))
    return BadInput("the path '", relative, "' is not inside the folder of the file that names it");
  fs::path path = folder / Portable(relative);
  if (!IsInside(path, folder) && !IsCacheBlob(path, folder)) {
    return BadInput(PathText(path), " is a link that leaves its folder; copy the file there");
  }
  return path;
}

StatusOr<std::shared_ptr<const File>> OpenModelFile(const fs::path& path) {
  ABSL_ASSIGN_OR_RETURN(auto file, File::Open(path));
  constexpr std::string_view kPointer = "version https://git-lfs";
  std::string start(std::min<uint64_t>(file->size(), kPointer.size()), '\0');
  ABSL_RETURN_IF_ERROR(file->ReadAt(0, WritableBytes(start)));
  if (start == kPointer) {
    return BadInput(PathText(path), " is a Git LFS pointer, not the file; run 'git lfs pull'");
  }
  return file;
}

}  // namespace npuc

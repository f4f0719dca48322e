// Converts between paths and text, and checks the untrusted paths that model files contain.
#pragma once

#include "support/system.h"

namespace npuc {

// A path as UTF-8 text, for messages and files. Use it instead of path.string(), which gives the
// ANSI code page on Windows. Parts have / between them on every system. On Linux the bytes are
// unchanged, even if they are not valid UTF-8.
std::string PathText(const fs::path& path);

// The inverse of PathText. Use it instead of fs::path(text).
fs::path PathFromText(std::string_view text);

// Whether a path is relative and never climbs above its starting folder. Both / and \ separate its
// parts. On Windows, a part must also name a file of that name, which "nul", "a:b" and "a." do not.
// The file system is not consulted.
bool StaysInside(std::string_view relative, System system = ThisSystem());

// Joins `folder` and `relative`. Refuses a path that is absolute or leaves the folder. Also refuses
// a symbolic link that leaves the folder, unless it points to a blob of a Hugging Face cache.
StatusOr<fs::path> ResolveInside(const fs::path& folder, std::string_view relative);

// Whether `path` is `folder` or lies below it, once symbolic links are followed.
bool IsInside(const fs::path& path, const fs::path& folder);

// Like File::Open, but refuses a Git LFS pointer, which a clone without LFS has in a file's place.
StatusOr<std::shared_ptr<const File>> OpenModelFile(const fs::path& path);

}  // namespace npuc

// Checks on paths that come out of files, which may say anything.
#pragma once

#include "support/system.h"

namespace npuc {

// Whether a path, with slashes of either kind, is relative and never leads above its start.
bool StaysInside(std::string_view relative);

// The file that `relative` names inside `folder`. A path that is absolute or leaves the folder is
// refused, and so is a link that does, unless it leads into the blobs of a Hugging Face cache.
StatusOr<fs::path> ResolveInside(const fs::path& folder, std::string_view relative);

// Whether `path` is `folder` or lies below it, once links are followed.
bool IsInside(const fs::path& path, const fs::path& folder);

// Opens a file of a model, and refuses the Git LFS pointer that often stands in for one.
StatusOr<std::shared_ptr<const File>> OpenModelFile(const fs::path& path);

}  // namespace npuc

#include "support/system.h"

#include "support/os/platform.h"
#include "support/paths.h"

namespace npuc {

Status PathError(std::error_code error, std::string_view action, const fs::path& path) {
  using enum std::errc;
  const std::string message = StrCat("cannot ", action, " ", PathText(path), ": ", error.message());
  for (const std::errc wrong_path :
       {no_such_file_or_directory, not_a_directory, is_a_directory, file_exists,
        too_many_symbolic_link_levels, filename_too_long}) {
    if (error == wrong_path) return BadInput(message);
  }
  return SystemFailure(message);
}

Status File::ReadAt(uint64_t offset, MutableBytes out) const {
  while (!out.empty()) {
    ABSL_ASSIGN_OR_RETURN(const size_t count, ReadSome(offset, out));
    if (count == 0) {
      return BadInput(PathText(path_), " ends before byte ", offset + out.size(), "; it had ",
                      size_, " bytes when it was opened");
    }
    out = out.subspan(count);
    offset += count;
  }
  return OkStatus();
}

Status File::WriteAt(uint64_t offset, Bytes bytes) const {
  while (!bytes.empty()) {
    ABSL_ASSIGN_OR_RETURN(const size_t count, WriteSome(offset, bytes));
    bytes = bytes.subspan(count);
    offset += count;
  }
  return OkStatus();
}

StatusOr<std::string> ReadFile(const fs::path& path, uint64_t limit) {
  ABSL_ASSIGN_OR_RETURN(const auto file, OpenModelFile(path));
  if (file->size() > limit) {
    return BadInput(PathText(path), " has ", file->size(), " bytes; the limit is ", limit);
  }
  std::string content(file->size(), '\0');
  ABSL_RETURN_IF_ERROR(file->ReadAt(0, WritableBytes(content)));
  return content;
}

std::string SharedLibraryName(std::string_view stem) {
  if (ThisSystem() == System::kWindows) return StrCat(stem, ".dll");
  return StrCat("lib", stem, ThisSystem() == System::kMacOs ? ".dylib" : ".so");
}

// npuc's code is in bin/ or in lib/.
fs::path InstalledPath(const fs::path& relative) {
  return OwnCodeFile().parent_path().parent_path() / relative;
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace npuc

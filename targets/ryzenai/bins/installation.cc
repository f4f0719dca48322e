#include "targets/ryzenai/bins/installation.h"

#include <algorithm>

#include "support/paths.h"

namespace npuc::ryzenai {
namespace {

constexpr std::string_view kArchive = "dyn_bins.zip";
// A Python environment with AMD's packages has about a tenth of this.
constexpr size_t kMostFolders = 200'000;

}  // namespace

StatusOr<std::optional<fs::path>> FindInstalledBins(const fs::path& folder) {
  size_t visited = 0;
  std::error_code unreadable;
  for (std::vector level = {folder}; !level.empty();) {
    std::ranges::sort(level);
    for (const fs::path& name : {fs::path("deployment") / kArchive, fs::path(kArchive)}) {
      std::optional<fs::path> found;
      for (const fs::path& each : level) {
        const fs::path path = each / name;
        if (!fs::is_regular_file(path, unreadable)) continue;
        if (found && fs::file_size(*found) != fs::file_size(path)) {
          return BadInput("it has both ", PathText(*found), " and ", PathText(path), "; name one");
        }
        if (!found) found = path;
      }
      if (found) return found;
    }
    std::vector<fs::path> next;
    for (const fs::path& each : level) {
      for (const auto& entry : fs::directory_iterator(each, unreadable)) {
        if (entry.is_symlink(unreadable) || !entry.is_directory(unreadable)) continue;
        if (++visited > kMostFolders) {
          return BadInput("it has more than ", kMostFolders, " folders; name its ", kArchive);
        }
        next.push_back(entry.path());
      }
    }
    level = std::move(next);
  }
  return std::nullopt;
}

}  // namespace npuc::ryzenai

#include "targets/ryzenai/bins/installation.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "support/machine.h"
#include "support/paths.h"
#include "support/python_packages.h"

namespace npuc::ryzenai {
namespace {

constexpr std::string_view kArchive = "dyn_bins.zip";
// A Python environment with AMD's packages has about a tenth of this.
constexpr size_t kMostFolders = 200'000;

// WSL shows C:\Program Files as /mnt/c/Program Files.
fs::path AsSeenHere(const std::string& path, const fs::path& root) {
  if (PathFromText(path).is_absolute() || path.size() < 3 || !absl::ascii_isalpha(path[0]) ||
      path[1] != ':')
    return PathFromText(path);
  return root / "mnt" / absl::AsciiStrToLower(path.substr(0, 1)) /
         PathFromText(absl::StrReplaceAll(path.substr(3), {{"\\", "/"}}));
}

// Where AMD's installers put Ryzen AI: on Windows, as it or WSL shows that, and on Linux.
std::vector<fs::path> UsualInstallations(const fs::path& root) {
  std::vector<fs::path> found = NewestFirst(root / "mnt/c/Program Files/RyzenAI");
  if (const std::string programs = EnvironmentText("ProgramFiles"); !programs.empty())
    found = NewestFirst(PathFromText(programs) / "RyzenAI");
  std::ranges::move(NewestFirst(root / "opt/amd", "ryzen"), std::back_inserter(found));
  return found;
}

// The folders that may hold AMD's files, in the order in which to search them. Among them are
// those of the Python package `module`. A whole installation is slow to search through WSL, so its
// likely folders come before it.
std::vector<fs::path> PlacesOf(std::string_view module, const fs::path& root) {
  std::vector<fs::path> places;
  const auto add_installation = [&](const fs::path& folder) {
    places.push_back(folder / "deployment");
    for (const fs::path& site : SitePackagesOf(folder)) places.push_back(site / module);
    places.push_back(folder);
  };
  if (const std::string named = EnvironmentText("RYZEN_AI_INSTALLATION_PATH"); !named.empty())
    add_installation(AsSeenHere(named, root));
  std::ranges::move(FindPythonPackage(module), std::back_inserter(places));
  std::ranges::for_each(UsualInstallations(root), add_installation);
  return places;
}

}  // namespace

std::optional<fs::path> FindProviderOfThisMachine(const fs::path& root) {
  const std::string name = SharedLibraryName("onnxruntime_providers_ryzenai");
  std::vector<fs::path> files = {PathFromText(EnvironmentText("RYZENAI_EP_PATH"))};
  std::vector<fs::path> places = PlacesOf("onnxruntime", root);
  if (const std::string active = EnvironmentText("VIRTUAL_ENV"); !active.empty())
    places.insert(places.begin(), PathFromText(active) / "deployment");
  for (const fs::path& place : places)
    files.insert(files.end(), {place / name, place / "lib" / name, place / "capi" / name});
  for (const fs::path& file : files) {
    if (std::error_code ignored; fs::is_regular_file(file, ignored)) return file;
  }
  return std::nullopt;
}

std::optional<fs::path> FindBinsOfThisMachine(const fs::path& root) {
  for (const fs::path& place : PlacesOf("ryzenai_dynamic_dispatch", root)) {
    if (auto found = FindInstalledBins(place).value_or(std::nullopt)) return found;
  }
  return std::nullopt;
}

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

#include "support/python_packages.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "support/machine.h"
#include "support/paths.h"

namespace npuc {
namespace {

// The numbers in a folder's name, such as 1, 9, 0 for ryzen-ai-1.9.0.
std::vector<int> VersionOf(const fs::path& folder) {
  std::vector<int> numbers;
  for (const auto part : absl::StrSplit(PathText(folder.filename()), absl::ByAnyChar("-_. "))) {
    if (int number = 0; absl::SimpleAtoi(part, &number)) numbers.push_back(number);
  }
  return numbers;
}

// Leaves relative entries out, so that no library is ever loaded from the working folder unasked.
std::vector<fs::path> FoldersInVariable(const char* name) {
  constexpr char kSeparator = fs::path::preferred_separator == '/' ? ':' : ';';
  std::vector<fs::path> folders;
  for (const std::string_view entry : absl::StrSplit(EnvironmentText(name), kSeparator)) {
    if (fs::path folder = PathFromText(entry); folder.is_absolute())
      folders.push_back(std::move(folder));
  }
  return folders;
}

bool HasPython(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / "python3", ignored) || fs::exists(folder / "python.exe", ignored);
}

std::vector<fs::path> AllSitePackages() {
  std::vector<fs::path> sites = FoldersInVariable("PYTHONPATH");
  // The wheel keeps npuc's installation in site-packages/npuc/_native.
  if (const fs::path own = InstalledPath("lib").parent_path(); own.filename() == "_native")
    sites.push_back(own.parent_path().parent_path());
  const auto add = [&](const fs::path& prefix) {
    std::ranges::move(SitePackagesOf(prefix), std::back_inserter(sites));
  };
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"})
    std::ranges::for_each(FoldersInVariable(variable), add);
  for (const fs::path& folder : FoldersInVariable("PATH")) {
    if (!HasPython(folder)) continue;
    // Python is in its prefix, or in bin or Scripts. For /usr/bin, pip installs to /usr/local.
    for (const char* prefix : {".", "..", "../local"}) add((folder / prefix).lexically_normal());
  }
  for (const fs::path& home : FoldersInVariable("HOME")) add(home / ".local");
  for (const fs::path& data : FoldersInVariable("APPDATA")) {
    for (const fs::path& python : NewestFirst(data / "Python"))
      sites.push_back(python / "site-packages");
  }
  return sites;
}

}  // namespace

std::vector<fs::path> NewestFirst(const fs::path& folder, std::string_view word) {
  std::vector<fs::path> found;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
    if (absl::StrContainsIgnoreCase(PathText(entry.path().filename()), word))
      found.push_back(entry.path());
  }
  std::ranges::sort(found, std::greater(),
                    [](const fs::path& each) { return std::pair(VersionOf(each), each); });
  return found;
}

std::vector<fs::path> SitePackagesOf(const fs::path& prefix) {
  std::vector<fs::path> sites = {prefix / "Lib" / "site-packages"};
  for (const fs::path& python : NewestFirst(prefix / "lib", "python"))
    sites.insert(sites.end(), {python / "site-packages", python / "dist-packages"});
  return sites;
}

std::vector<fs::path> FindPythonPackage(std::string_view module) {
  std::vector<fs::path> packages;
  std::error_code ignored;
  for (const fs::path& site : AllSitePackages()) {
    if (fs::is_directory(site / module, ignored)) packages.push_back(site / module);
  }
  return packages;
}

std::string PackageVersion(const fs::path& package) {
  const std::string prefix = PathText(package.filename()) + "-";
  for (const fs::path& record : NewestFirst(package.parent_path(), ".dist-info")) {
    const std::string name = PathText(record.stem());
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return "";
}

}  // namespace npuc

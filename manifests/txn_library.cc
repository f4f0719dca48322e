#include "manifests/txn_library.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "manifests/txn_format.h"
#include "manifests/zip_archive.h"
#include "support/json.h"
#include "support/paths.h"
#include "support/text.h"
#include "weights/checksum.h"

namespace npuc {
namespace {

using Bins = std::map<std::string, TxnLibrary::Bin>;

constexpr uint64_t kLargestBin = 128 * kMiB;
constexpr std::string_view kExtension = ".bin";

std::vector<std::string_view> Components(std::string_view path) {
  return absl::StrSplit(path, absl::ByAnyChar("/\\"));
}

// Takes ".../<family>/<stem>.bin", or a key as it is.
std::string KeyOf(std::string_view path) {
  if (path.ends_with(kExtension)) path.remove_suffix(kExtension.size());
  const std::vector<std::string_view> parts = Components(path);
  return absl::StrJoin(parts.end() - std::min<ptrdiff_t>(std::ssize(parts), 2), parts.end(), "_");
}

// A DynamicDispatch checkout has transaction/DEVICE/..., and only Strix has this overlay.
bool IsForOtherDevice(std::string_view path) {
  const std::vector<std::string_view> parts = Components(path);
  return parts.size() >= 4 && parts[parts.size() - 4] == "transaction" &&
         parts[parts.size() - 3] != "stx";
}

template <typename Read>
void AddBin(std::string_view path, std::string where, const Read& read, Bins& bins) {
  if (!path.ends_with(kExtension) || IsForOtherDevice(path)) return;
  TxnLibrary::Bin& bin = bins[KeyOf(path)];
  if (bin.read) return;
  bin.read = [where = std::move(where), read]() -> StatusOr<std::string> {
    StatusOr<std::string> bytes = read();
    const Status status = bytes.ok() ? CheckTransaction(AsBytes(*bytes)) : bytes.status();
    if (!status.ok()) return Within(status, "transaction bin ", where);
    return bytes;
  };
}

Status AddFolder(fs::path folder, Bins& bins) {
  for (const char* inner : {"transaction", "stx"}) {
    if (fs::is_directory(folder / inner)) folder /= inner;
  }
  for (const auto& family : fs::directory_iterator(folder)) {
    if (!family.is_directory()) continue;
    for (const auto& entry : fs::directory_iterator(family)) {
      const fs::path& path = entry.path();
      AddBin((family.path().filename() / path.filename()).string(), path.string(),
             [path] { return ReadFile(path, kLargestBin); }, bins);
    }
  }
  return OkStatus();
}

Status AddZip(const fs::path& path, Bins& bins) {
  NPUC_ASSIGN(const auto zip, ZipReader::Open(path));
  const std::vector<std::string> names = zip->Names();
  for (size_t index = 0; index < names.size(); ++index) {
    const std::string& name = names[index];
    if (!StaysInside(name)) {
      return BadInput("its member '", name, "' points outside the archive");
    }
    AddBin(
        name, StrCat(name, " of ", path.string()),
        [zip, index] { return zip->Read(index, kLargestBin); }, bins);
  }
  return OkStatus();
}

// Each section is a list of keys or paths, or an object that has them as its keys.
Status AddJsonManifest(std::string_view text, Bins& bins) {
  NPUC_ASSIGN(const Json json, ParseJsonObject(text));
  if (!json.contains("static_lib") && !json.contains("dyn_bins")) {
    return BadInput("it has neither static_lib nor dyn_bins");
  }
  for (const std::string_view section : {"static_lib", "dyn_bins"}) {
    const Json* entries = FindMember(json, {section});
    if (!entries) continue;
    if (!entries->is_structured()) return BadInput(section, " is not a list of keys");
    for (const auto& [name, value] : entries->items()) {
      if (entries->is_array() && !value.is_string()) {
        return BadInput(section, " has the entry ", value.dump(), ", which is not a key");
      }
      bins[KeyOf(entries->is_array() ? value.get<std::string>() : name)].built_in |=
          section == "static_lib";
    }
  }
  return OkStatus();
}

// Any table with a column of paths will do, whatever separates its columns.
void AddListing(std::string_view text, Bins& bins) {
  for (const std::string_view cell : absl::StrSplit(text, absl::ByAnyChar("\r\n\t,;|\"' "))) {
    if (cell.ends_with(kExtension) && !IsForOtherDevice(cell)) bins[KeyOf(cell)];
  }
}

// Spreadsheets save "Unicode text" as UTF-16. Keys are ASCII, so dropping the zeros reads it.
std::string AsAscii(std::string text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    std::erase(text.erase(0, 2), '\0');
  }
  return std::string(absl::StripAsciiWhitespace(WithoutBom(text)));
}

Status AddSource(const fs::path& path, Bins& bins) {
  if (fs::is_directory(path)) return AddFolder(path, bins);
  NPUC_ASSIGN(const auto file, OpenModelFile(path));
  std::string magic(std::min<uint64_t>(file->size(), 2), '\0');
  NPUC_TRY(file->ReadAt(0, WritableBytes(magic)));
  if (magic == "PK") return AddZip(path, bins);
  NPUC_ASSIGN(std::string raw, ReadFile(path, kLargestJsonFile));
  const std::string text = AsAscii(std::move(raw));
  if (text.starts_with('{') || path.extension() == ".json") return AddJsonManifest(text, bins);
  AddListing(text, bins);
  return OkStatus();
}

}  // namespace

StatusOr<TxnLibrary> TxnLibrary::Open(std::span<const fs::path> paths) {
  TxnLibrary library;
  for (const fs::path& path : paths) {
    Bins found;
    NPUC_TRY(Within(AddSource(path, found), "the library ", path.string()));
    if (found.empty()) {
      return BadInput("the library ", path.string(), " has no <family>/<stem>.bin");
    }
    for (auto& [key, bin] : found) {
      Bin& known = library.bins_[key];
      known.built_in |= bin.built_in;
      if (!known.read) known.read = std::move(bin.read);
    }
  }
  return library;
}

std::vector<std::string> TxnLibrary::Keys() const {
  std::vector<std::string> keys;
  keys.reserve(bins_.size());
  for (const auto& [key, bin] : bins_) keys.push_back(key);
  return keys;
}

std::string TxnLibrary::Fingerprint() const {
  return Checksum(AsBytes(absl::StrJoin(Keys(), "\n")));
}

Status TxnLibrary::CheckLayout() const {
  const auto has = [&](std::string_view tag) {
    return std::ranges::any_of(bins_,
                               [&](const auto& bin) { return absl::StrContains(bin.first, tag); });
  };
  std::vector<std::string_view> others;
  if (has("_v1_a16fw4acc16f_")) others.emplace_back("unsigned w4 (a16fw4acc16f)");
  if (has("_v2_abfp16wbfp16acc16f_")) others.emplace_back("v2 (abfp16wbfp16acc16f)");
  if (has("_v1_a16fw3acc16f_") || others.empty()) return OkStatus();
  return BadInput("the library has only ", absl::StrJoin(others, " and "),
                  " matmul bins; npuc's v1-int4 weights need the v1 a16fw3acc16f ones");
}

Status TxnLibrary::WriteArchive(const fs::path& path, std::span<const std::string> keys) const {
  std::vector<ZipMember> members;
  for (const std::string& key : keys) {
    std::string name = StrCat(key, kExtension);
    name[name.find('_')] = '/';
    members.push_back({std::move(name), bins_.at(key).read});
  }
  return WriteZip(path, members);
}

}  // namespace npuc

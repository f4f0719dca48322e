#include "targets/coreml/package_files.h"

#include <absl/strings/ascii.h>
#include <nlohmann/json.hpp>

#include "weights/checksum.h"

namespace npuc::coreml {
namespace {

std::string UuidOf(std::string_view content) {
  const std::string checksum = Checksum(AsBytes(content));
  std::string uuid = absl::AsciiStrToUpper(checksum.substr(checksum.find(':') + 1));
  uuid[12] = '4';
  uuid[16] = '8';
  for (const size_t place : {20, 16, 12, 8}) uuid.insert(place, "-");
  return uuid;
}

nlohmann::json Item(const char* name, const char* description) {
  return {{"author", "com.apple.CoreML"},
          {"description", description},
          {"name", name},
          {"path", StrCat("com.apple.CoreML/", name)}};
}

}  // namespace

std::string PackageManifest(std::string_view program) {
  const std::string root = UuidOf(program);
  const nlohmann::json manifest = {{"fileFormatVersion", "1.0.0"},
                                   {"itemInfoEntries",
                                    {{root, Item("model.mlmodel", "CoreML Model Specification")},
                                     {UuidOf(root), Item("weights", "CoreML Model Weights")}}},
                                   {"rootModelIdentifier", root}};
  // coremltools writes this file again whenever it opens the package. In its own form, with sorted
  // keys, the checksum survives that.
  return manifest.dump(4) + "\n";
}

}  // namespace npuc::coreml

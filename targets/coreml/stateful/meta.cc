#include "targets/coreml/stateful/meta.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>

#include "support/json.h"
#include "support/yaml.h"

namespace npuc::coreml::stateful {
namespace {

constexpr std::pair<const char*, int64_t Meta::*> kNumbers[] = {
    {"context_length", &Meta::context_length},
    {"batch_size", &Meta::prefill_length},
    {"num_chunks", &Meta::chunks},
    {"split_lm_head", &Meta::head_parts}};

constexpr std::pair<const char*, std::string Meta::*> kBits[] = {
    {"lut_embeddings", &Meta::embedding_bits},
    {"lut_ffn", &Meta::layer_bits},
    {"lut_lmhead", &Meta::head_bits}};

}  // namespace

StatusOr<Meta> Meta::Parse(std::string_view text) {
  ABSL_ASSIGN_OR_RETURN(const YamlFile file, YamlFile::Parse(text));
  if (file.documents().size() != 1) return BadInput("it is not one YAML document");
  const YamlNode& parameters = (*file.documents()[0])["model_info"]["parameters"];
  Meta meta{.prefix = parameters["model_prefix"].text};
  for (const auto& [key, member] : kBits) meta.*member = parameters[key].text;
  for (const auto& [key, member] : kNumbers) {
    if (!absl::SimpleAtoi(parameters[key].text, &(meta.*member)))
      return BadInput("its ", key, " is no number");
  }
  return meta;
}

std::string Meta::ToYaml() const {
  // A JSON string is a YAML string, whatever the user's --model-name holds.
  const std::string name = Json(prefix).dump(-1, ' ', false, Json::error_handler_t::replace);
  std::string text =
      StrCat("model_info:\n  name: ", name, "\n  parameters:\n    model_prefix: ", name, "\n");
  for (const auto& [key, member] : kNumbers) text += StrCat("    ", key, ": ", this->*member, "\n");
  for (const auto& [key, member] : kBits) text += StrCat("    ", key, ": ", this->*member, "\n");
  return text;
}

std::vector<std::string> Meta::PackageNames() const {
  const auto name = [&](const char* part, const std::string& bits, const std::string& place = "") {
    return StrCat(prefix, part, bits == "none" ? "" : "_lut" + bits, place, ".mlpackage");
  };
  std::vector names = {name("_embeddings", embedding_bits)};
  for (int64_t chunk = 1; chunk <= chunks; ++chunk)
    names.push_back(
        name("_FFN_PF", layer_bits, absl::StrFormat("_chunk_%02dof%02d", chunk, chunks)));
  names.push_back(name("_lm_head", head_bits));
  return names;
}

}  // namespace npuc::coreml::stateful

#include "targets/qnn/layout.h"

#include "targets/qnn/options.h"

namespace npuc::qnn {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Layout, chip, attention, prefill_length, parts,
                                                is_prepared, shares_binaries, activations)

namespace {

constexpr const char* kSection = "qnn";

std::string Stem(const Manifest::Options& names, const std::string& name) {
  return names.model_name == "model" ? name : StrCat(names.model_name, "_", name);
}

}  // namespace

StatusOr<Layout> Layout::Of(const Manifest& manifest) {
  Layout layout;
  ABSL_RETURN_IF_ERROR(ReadManifestKeys([&] { manifest.sections.at(kSection).get_to(layout); }));
  if (layout.parts < kParts.least || layout.parts > kParts.most ||
      layout.prefill_length < kPrefillLength.least || layout.prefill_length > kPrefillLength.most ||
      std::ranges::count(kChip.allowed(), layout.chip) == 0) {
    return BadInput("the manifest's parts, prefill_length or chip are not valid");
  }
  return layout;
}

void Layout::AddTo(Manifest& manifest) const { manifest.sections[kSection] = *this; }

std::vector<Stage> Layout::Stages(const Manifest::Options& names) const {
  std::vector<Stage> stages;
  const auto add = [&](Function::Role role, const std::string& name, int part) {
    stages.push_back({role, name, Stem(names, name), part});
  };
  add(Function::Role::kEmbed, "embeddings", 0);
  for (const auto& [role, name] :
       {std::pair{Function::Role::kPrefill, "context"}, {Function::Role::kDecode, "iterator"}}) {
    for (int part = 0; part < parts; ++part)
      add(role, parts == 1 ? name : StrCat(name, "_", part), part);
  }
  add(Function::Role::kHead, "lm_head", 0);
  return stages;
}

std::string LayersDataFile(const Manifest::Options& names) {
  return StrCat(Stem(names, "layers"), ".", names.data_extension);
}

}  // namespace npuc::qnn

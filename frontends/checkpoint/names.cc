#include "frontends/checkpoint/names.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include <algorithm>

namespace npuc {
namespace {

// The role's module, without the names of the body and the layer.
std::string_view OwnName(const Family& family, Role role) {
  const std::span<const RenamedModule> renamed = family.checkpoint.renamed_modules;
  const auto found = std::ranges::find(renamed, role, &RenamedModule::role);
  return found == renamed.end() ? NamesOf(role).module : found->module;
}

std::string LayersPrefix(const Family& family) {
  return absl::StrCat(family.checkpoint.body, ".", family.checkpoint.layers, ".");
}

}  // namespace

std::string ModuleName(const Family& family, Role role, int64_t layer) {
  const std::string_view own = OwnName(family, role);
  if (IsInLayer(role)) return absl::StrCat(LayersPrefix(family), layer, ".", own);
  return role == Role::kHead ? std::string(own) : absl::StrCat(family.checkpoint.body, ".", own);
}

std::string ExpertModuleName(const std::string& module, int64_t expert) {
  const size_t dot = module.rfind('.');
  return absl::StrCat(module.substr(0, dot + 1), expert, module.substr(dot));
}

std::string PlainName(const Family& family, std::string_view name) {
  std::string unwrapped = absl::StrReplaceAll(
      name,
      {{"_orig_mod.", ""}, {"_fsdp_wrapped_module.", ""}, {"_checkpoint_wrapped_module.", ""}});
  // Mixtral's files keep the names that its experts had before transformers 5.
  if (absl::StrReplaceAll({{".block_sparse_moe.", ".mlp."}}, &unwrapped) > 0) {
    absl::StrReplaceAll({{".w1.", ".gate_proj."}, {".w2.", ".down_proj."}, {".w3.", ".up_proj."}},
                        &unwrapped);
  }
  for (const auto& [stored, plain] : family.checkpoint.respellings)
    absl::StrReplaceAll({{stored, plain}}, &unwrapped);
  std::string_view rest = absl::StripPrefix(unwrapped, "module.");
  for (const char* wrapper : {"model.language_model.", "model.text_model.", "language_model."}) {
    if (absl::ConsumePrefix(&rest, wrapper)) break;
  }
  const auto is_in = [&](std::string_view child) {
    return rest.starts_with(absl::StrCat(child, "."));
  };
  const auto is_in_role = [&](Role role) { return is_in(OwnName(family, role)); };
  constexpr Role kOfBody[] = {Role::kEmbedding,       Role::kPositions,
                              Role::kLayerEmbeddings, Role::kLayerInputProjection,
                              Role::kLayerInputNorm,  Role::kFinalNorm};
  if (is_in(family.checkpoint.layers) || std::ranges::any_of(kOfBody, is_in_role))
    return absl::StrCat(family.checkpoint.body, ".", rest);
  return std::string(rest);
}

bool StoresInputsFirst(const Family& family, std::string_view module) {
  return family.checkpoint.stores_inputs_first && module.starts_with(LayersPrefix(family));
}

}  // namespace npuc

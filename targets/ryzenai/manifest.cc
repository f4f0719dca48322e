#include "targets/ryzenai/manifest.h"

#include "targets/ryzenai/options.h"

namespace npuc::ryzenai {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TxnGroup, label, keys, core, unchecked)

StatusOr<ManifestKeys> ManifestKeys::Of(const Manifest& manifest) {
  ManifestKeys keys;
  ABSL_RETURN_IF_ERROR(ReadManifestKeys([&] {
    const Json& options = manifest.options.of_target;
    keys.kernels = options.value("kernels", "");
    keys.is_for_reference = options.value(kRuntime.manifest_key, "") == "reference";
    keys.npu_layers = options.value("npu_layers", 0);
    const Json& txn = manifest.sections.at("txn");
    txn.at("groups").get_to(keys.txn_groups);
    if (!txn.at("library").is_null()) txn.at("library").get_to(keys.txn_library);
  }));
  return keys;
}

// The declaration of --runtime records that option.
void ManifestKeys::AddTo(Manifest& manifest) const {
  manifest.options.of_target.update({{"npu_layers", npu_layers}, {"kernels", kernels}});
  manifest.sections["txn"] = {{"library", txn_library.empty() ? Json() : Json(txn_library)},
                              {"groups", txn_groups}};
}

}  // namespace npuc::ryzenai

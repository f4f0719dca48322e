#include "frontends/checkpoint/names.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

namespace npuc {

std::string PlainName(std::string_view name) {
  const std::string unwrapped = absl::StrReplaceAll(
      name,
      {{"_orig_mod.", ""}, {"_fsdp_wrapped_module.", ""}, {"_checkpoint_wrapped_module.", ""}});
  std::string_view rest = absl::StripPrefix(unwrapped, "module.");
  if (!absl::ConsumePrefix(&rest, "model.language_model."))
    absl::ConsumePrefix(&rest, "language_model.");
  const bool is_in_body =
      rest.starts_with("layers.") || rest.starts_with("embed_tokens.") || rest.starts_with("norm.");
  return absl::StrCat(is_in_body ? "model." : "", rest);
}

}  // namespace npuc

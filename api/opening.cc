#include "api/opening.h"

#include "exec/encoder/frames.h"
#include "frontends/hub/name.h"

namespace npuc {

StatusOr<Source> OpenModel(const fs::path& path, const SourceOptions& options) {
  ABSL_ASSIGN_OR_RETURN(Source source, OpenSource(path, options));
  ABSL_RETURN_IF_ERROR(Within(CompleteFrames(source), PathText(path)));
  return source;
}

StatusOr<Source> OpenModelOf(const fs::path& bundle, const fs::path& path,
                             const fs::path& adapter) {
  const StatusOr<Manifest> manifest = LoadManifest(bundle);
  const bool is_encoder = manifest.ok() && manifest->encoder;
  ABSL_ASSIGN_OR_RETURN(
      Source source,
      OpenModel(path, {adapter, is_encoder ? manifest->encoder->given_pooling : ""}));
  if (manifest.ok()) ABSL_RETURN_IF_ERROR(CheckSameKind(*manifest, source));
  return source;
}

StatusOr<Manifest> LoadManifestFor(std::string_view command, const fs::path& bundle) {
  if (std::error_code error; !fs::is_directory(bundle, error) && !hub::IsName(bundle))
    return error ? PathError(error, "open", bundle)
                 : BadInput(PathText(bundle), " is a file; give a bundle's folder");
  if (!IsBundle(bundle))
    return BadInput(PathText(bundle), " is not a bundle; npuc compile INPUT -o DIR makes one");
  ABSL_ASSIGN_OR_RETURN(Manifest manifest, LoadManifest(bundle));
  const std::optional<EncoderSetup>& encoder = manifest.encoder;
  if (const std::string_view own = encoder ? encoder->command() : "run"; own != command)
    return BadInput(PathText(bundle), " holds ", encoder ? encoder->kind() : "a chat model",
                    "; use npuc ", own);
  return manifest;
}

}  // namespace npuc

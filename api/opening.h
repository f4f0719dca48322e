// Opens what a command works on.
#pragma once

#include "targets/encoder.h"

namespace npuc {

// OpenSource(), and then what of a source only a runtime can find out.
StatusOr<Source> OpenModel(const fs::path& path, const SourceOptions& options);

// The same for the source of `bundle`, with the pooling that the bundle's build was given.
StatusOr<Source> OpenModelOf(const fs::path& bundle, const fs::path& path, const fs::path& adapter);

// Refuses a path that is no bundle, and a bundle that is not for the `command`: "run", "embed" or
// "rank".
StatusOr<Manifest> LoadManifestFor(std::string_view command, const fs::path& bundle);

// The manifest's `encoder` tells which of the two an artifact is.
inline const DecoderArtifact& AsDecoder(const Artifact& artifact) {
  return dynamic_cast<const DecoderArtifact&>(artifact);
}
inline const EncoderArtifact& AsEncoder(const Artifact& artifact) {
  return dynamic_cast<const EncoderArtifact&>(artifact);
}

}  // namespace npuc

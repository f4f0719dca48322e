#pragma once

#include "targets/encoder.h"

namespace npuc::coreml {

StatusOr<std::unique_ptr<Artifact>> OpenEncoderPackage(const fs::path& folder,
                                                       const Manifest& manifest);

}  // namespace npuc::coreml

#pragma once

#include "targets/coreml/neural_engine.h"
#include "targets/target.h"

namespace npuc::coreml {

// Plans the packages of either form, and the files that their hosts read.
// The bits of a palette index that the options ask for. 0 for no palettes.
int PaletteBits(const BuildOptions& options);

void RecordWeightFormats(const NeuralEngine& engine, Build& build);

// The files of each package that the manifest lists.
std::vector<std::string> FilesOfPackages(const Manifest& manifest);

Status EmitPackages(const Lowered& lowered, Build& build);

}  // namespace npuc::coreml

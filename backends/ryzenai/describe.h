// Reads the report and the manifest off a lowered graph.
#pragma once

#include "backends/build.h"
#include "passes/pass.h"

namespace npuc::ryzenai {

// Fills in everything that depends neither on the files nor on the library.
void DescribeLowered(const Compilation& compilation, Build& build);

// The packed weights, each found by its name in one of `files`.
std::vector<Manifest::Blob> DescribeBlobs(const Graph& graph, const TileLayout& layout,
                                          std::initializer_list<const FileLayout*> files);

}  // namespace npuc::ryzenai

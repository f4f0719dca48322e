// Reads the report and the manifest off a lowered graph.
#pragma once

#include "targets/build.h"
#include "targets/ryzenai/npu.h"

namespace npuc::ryzenai {

// Fills in everything that depends neither on the files nor on the library.
void DescribeLowered(const Graph& graph, const Npu& npu, Build& build);

// The manifest entries of the packed weights, which are looked up by name in `files`.
std::vector<Manifest::Blob> DescribeBlobs(const Graph& graph, const TileLayout& layout,
                                          std::initializer_list<const FileLayout*> files);

}  // namespace npuc::ryzenai

// Speeds up the iterator of the integer form. The HTP converts one token's [1, 1, N] from uint16 to
// fp16 several times as slowly as the same values in tiles of [1, N / 64, 64]. Its compiler cancels
// two Reshapes with only the conversion between them, so a float operator must read the tiles:
//
//   Add(y, r)  ->  Reshape(Add(Pair(Reshape(y)), Reshape(r)))
//   op(y)      ->  op(Reshape(Clip(Pair(Reshape(y)), -65504, 65504)))
//
// Here y is the pair after a matmul, and the new pair has the same grid, so no value changes. A
// window of a prompt would become slower.
#pragma once

#include "ir/graph.h"

namespace npuc::qnn {

// The name of a node that TileProducts() adds is that of a present node, this, and more.
inline constexpr std::string_view kTileInfix = "/tiled";

// For a model of one token, with static shapes.
void TileProducts(Model& model);

// Undoes TileProducts(), wherever the nodes are still an identity.
void UntileProducts(Graph& graph);

}  // namespace npuc::qnn

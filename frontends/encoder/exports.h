// An encoder's ONNX export, read as the checkpoint that it was made from. Exporters keep the
// modules' names, and the graph that npuc then builds suits every target, as theirs does not.
#pragma once

#include "frontends/encoder/encoder.h"
#include "frontends/stored_tensors.h"
#include "ir/graph.h"

namespace npuc {

// The export's weights, under their names in a checkpoint, without those of sentence-transformers'
// later modules.
StoredTensors TensorsOfExport(const Graph& graph);

// The steps to the output `sentence_embedding`. They have no pooling if there is no such output, or
// if it is in no form that sentence-transformers exports.
EncoderHead HeadOfExport(const Graph& graph);

}  // namespace npuc

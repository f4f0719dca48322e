#pragma once

#include "ir/graph.h"

namespace npuc {

// Gives every value the type and symbolic shape that follow from the graph's inputs. Exporters
// declare wrong shapes at times, so a declaration only fills in what inference leaves open; a graph
// output keeps what it declares. A node that its operator's schema forbids is an error.
Status InferTypes(Model& model);

// What follows for one node's outputs from its inputs. Nothing for an unknown operator.
StatusOr<std::vector<Type>> InferOutputTypes(const Model& model, const Node& node);

}  // namespace npuc

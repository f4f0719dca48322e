#pragma once

#include "ir/graph.h"

namespace npuc {

// Gives every value the type and symbolic shape that follow from the graph's inputs. Exporters
// sometimes declare wrong shapes, so a declaration is used only where inference has no answer. A
// graph output keeps its declared type. A node that breaks its operator's schema is an error.
Status InferTypes(Model& model);

// The types of a node's outputs, inferred from its inputs. Empty for an unknown operator.
StatusOr<std::vector<Type>> InferOutputTypes(const Model& model, const Node& node);

}  // namespace npuc

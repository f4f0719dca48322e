// Fits a source's mixtures of experts to what a target's runtime has.
#pragma once

#include "ir/graph.h"
#include "passes/core/changes.h"

namespace npuc {

bool HasExperts(const Graph& graph);

void RestateExperts(ExpertForm form, Model& model);

}  // namespace npuc

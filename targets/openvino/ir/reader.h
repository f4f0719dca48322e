#pragma once

#include "ir/graph.h"
#include "support/system.h"

namespace npuc::openvino {

// Reads the IR that npuc writes, and refuses any layer or attribute beyond format.h. Constants stay
// in `bin`. The graph's outputs are the Results' inputs, and then the results of the Assigns.
StatusOr<Model> Parse(std::string_view xml, const std::shared_ptr<const File>& bin);

// A `shape` attribute, such as "?,8,?,64".
StatusOr<Shape> ParseShape(std::string_view text);

}  // namespace npuc::openvino

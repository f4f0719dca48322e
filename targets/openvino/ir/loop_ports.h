// The elements of a Loop's layer that tie its ports to the layers of its body.
#pragma once

#include <pugixml.hpp>

#include "targets/openvino/ir/format.h"

namespace npuc::openvino {

// Adds `port_map` and `back_edges` for a Loop of LoopForm. The spans hold the ids of the body's
// Parameters and Results, in order.
void AddLoopPorts(pugi::xml_node layer, std::span<const std::string> parameters,
                  std::span<const std::string> results);

}  // namespace npuc::openvino

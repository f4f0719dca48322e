#include "targets/openvino/ir/loop_ports.h"

namespace npuc::openvino {

void AddLoopPorts(pugi::xml_node layer, std::span<const std::string> parameters,
                  std::span<const std::string> results) {
  pugi::xml_node map = layer.append_child("port_map");
  const auto tie = [&](const char* side, int port, const std::string& inner) {
    pugi::xml_node entry = map.append_child(side);
    entry.append_attribute("external_port_id") = port;
    entry.append_attribute("internal_layer_id") = inner.c_str();
    return entry;
  };
  const auto operands = static_cast<int>(parameters.size()) + 1;
  const int first_carried = operands - LoopForm::kCarried;
  for (int slot = LoopForm::kFirstSliced; slot < operands; ++slot) {
    pugi::xml_node entry = tie("input", slot, parameters[slot - 1]);
    if (slot >= first_carried) continue;
    for (const auto& [key, value] : {std::pair{"axis", LoopForm::kTokenAxis},
                                     {"start", 0},
                                     {"end", -1},
                                     {"stride", 1},
                                     {"part_size", 1}})
      entry.append_attribute(key) = value;
  }
  tie("input", -1, parameters[0]).append_attribute("purpose") = "current_iteration";
  tie("output", -1, results[0]).append_attribute("purpose") = "execution_condition";
  pugi::xml_node back_edges = layer.append_child("back_edges");
  for (int i = 0; i < LoopForm::kCarried; ++i) {
    tie("output", operands + i, results[1 + i]);
    pugi::xml_node edge = back_edges.append_child("edge");
    edge.append_attribute("from-layer") = results[1 + i].c_str();
    edge.append_attribute("to-layer") = parameters[first_carried - 1 + i].c_str();
  }
}

}  // namespace npuc::openvino

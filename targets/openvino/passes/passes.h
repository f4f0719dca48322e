#pragma once

#include <string_view>

namespace npuc::openvino {

// Runs behind the simplifying passes.
inline constexpr std::string_view kLowerToIr = "lower_to_openvino";

}  // namespace npuc::openvino

#pragma once

#include <string_view>

namespace npuc::coreml {

inline constexpr std::string_view kLowerEncoder = "lower_encoder_to_mil";

}  // namespace npuc::coreml

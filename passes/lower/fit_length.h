#pragma once

#include <string_view>

namespace npuc {

// The first of every target's passes for an encoder.
inline constexpr std::string_view kFitLength = "fit_length";

}  // namespace npuc

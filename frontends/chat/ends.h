// The tokens that end a turn of a chat by convention, even if no config lists them.
#pragma once

#include <absl/functional/function_ref.h>

#include <span>
#include <string_view>
#include <vector>

namespace npuc {

// The conventional ends that a vocabulary has, according to `has`.
std::vector<std::string_view> EndsOfTurns(absl::FunctionRef<bool(std::string_view)> has);

}  // namespace npuc

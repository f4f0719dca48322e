#pragma once

#include "frontends/keys.h"

namespace npuc {

// The keys of config.json that no reader has asked for, and that are not known to be harmless. Call
// this after the decoder is read.
// `ignored` is the family's ConfigKeys::ignored.
std::vector<std::string> UnknownKeys(const Keys& whole, std::string_view ignored);

}  // namespace npuc

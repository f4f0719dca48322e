#pragma once

#include "frontends/keys.h"

namespace npuc {

// The keys of config.json that no reader has asked for, and that are not known to be harmless. Call
// this after the decoder is read.
std::vector<std::string> UnknownKeys(const Keys& whole);

}  // namespace npuc

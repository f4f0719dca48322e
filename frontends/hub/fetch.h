// From an hf:// name to files on the disk. Only the files that npuc will read are downloaded.
#pragma once

#include "frontends/input.h"

namespace npuc::hub {

StatusOr<Input> FetchModel(const std::string& name);

// The result's `folder` has a LoRA adapter.
StatusOr<Input> FetchAdapter(const std::string& name);

}  // namespace npuc::hub

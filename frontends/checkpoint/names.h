#pragma once

#include <string>

namespace npuc {

// A tensor's name as a plain decoder of transformers would save it: "model.layers.0.…" or
// "lm_head.…". Undoes the prefixes of torch.compile, of parallel training, of multimodal wrappers,
// and of a model that was saved without its head.
std::string PlainName(std::string_view name);

}  // namespace npuc

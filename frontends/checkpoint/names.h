// The names of a checkpoint's tensors.
#pragma once

#include "frontends/decoder/family.h"

namespace npuc {

// The module that holds the role's tensors, such as "model.layers.0.mlp.up_proj". `layer` is
// ignored for the roles outside the layers.
std::string ModuleName(const Family& family, Role role, int64_t layer = 0);

// The module of one expert: "….experts.up_proj" and 3 give "….experts.3.up_proj".
std::string ExpertModuleName(const std::string& module, int64_t expert);

// A tensor's name as a plain decoder of transformers would save it: "model.layers.0.…" or
// "lm_head.…". Undoes the prefixes of torch.compile, of parallel training, of multimodal wrappers,
// and of a model that was saved without its head.
std::string PlainName(const Family& family, std::string_view name);

// Whether the float matrix of the module, given by its plain name, is stored as [inputs, outputs].
bool StoresInputsFirst(const Family& family, std::string_view module);

}  // namespace npuc

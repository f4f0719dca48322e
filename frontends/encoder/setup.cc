#include "frontends/encoder/setup.h"

namespace npuc {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EncoderSetup, ranks, width, steps, given_pooling, max_tokens,
                                   prompts, default_prompt, pools_prompt, frames)

Json ToJson(const EncoderSetup& setup) { return setup; }

EncoderSetup EncoderSetupOf(const Json& json) { return json.get<EncoderSetup>(); }

}  // namespace npuc

#pragma once

#include <string_view>

namespace npuc::ryzenai {

inline constexpr std::string_view kSpellInOpset17 = "spell_in_opset_17";

}  // namespace npuc::ryzenai

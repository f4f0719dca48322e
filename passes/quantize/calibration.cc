#include "passes/quantize/calibration.h"

#include <absl/strings/str_join.h>

#include "support/text.h"

namespace npuc {

std::string Describe(const CalibrationRecord& record) {
  std::vector<std::string> parts;
  for (const auto& [count, kind] :
       {std::pair{record.own_tokens, " tokens of npuc's text"},
        {record.sampled_tokens, record.is_quick ? " seeded tokens" : " sampled tokens"},
        {record.text_tokens, " tokens of your text"}}) {
    if (count > 0) parts.push_back(StrCat(count, kind));
  }
  return StrCat("calibrated on ", absl::StrJoin(parts, " and "), "; channel scales for ",
                Plural(record.channel_scales.size(), "input"));
}

}  // namespace npuc

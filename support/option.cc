#include "support/option.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <cmath>

#include "support/paths.h"
#include "support/text.h"

namespace npuc {

std::vector<std::string> Option::allowed() const {
  return absl::StrSplit(choices, ' ', absl::SkipEmpty());
}

void OptionValues::Add(std::string_view flag, std::string value) {
  given_[std::string(flag)].push_back(std::move(value));
}

bool OptionValues::Changes(const Option& option) const {
  const OptionValues defaults;
  if (option.kind == Option::Kind::kInteger) return Integer(option) != defaults.Integer(option);
  if (option.kind == Option::Kind::kPercent) return Number(option) != defaults.Number(option);
  return Text(option) != option.by_default;
}

Status OptionValues::Check(const Option& option) const {
  if (!Has(option)) return OkStatus();
  const std::string text = Text(option);
  const auto refuse = [&](const auto&... expected) {
    return BadInput(option.flag, " takes ", expected..., ", not '", text, "'");
  };
  if (!option.needs.empty() && !given_.contains(option.needs))
    return BadInput(option.flag, " requires ", option.needs);
  if (given_.contains(option.excludes)) return BadInput(option.flag, " excludes ", option.excludes);
  // An unset variable in a script must not turn a check off.
  if (std::ranges::count(Texts(option), "") > 0) return BadInput(option.flag, ": it is empty");
  if (const auto allowed = option.allowed();
      !allowed.empty() && std::ranges::count(allowed, text) == 0) {
    return refuse(absl::StrJoin(allowed, " or "));
  }
  if (const auto number = Integer(option);
      option.kind == Option::Kind::kInteger && !(number >= option.least && number <= option.most)) {
    return refuse("an integer from ", option.least, " to ", option.most);
  }
  if (const auto percent = Number(option);
      option.kind == Option::Kind::kPercent && !(percent >= 0 && percent <= 100)) {
    return refuse("a percentage from 0 to 100");
  }
  if (option.kind == Option::Kind::kNumber && !(Number(option) > 0))
    return refuse("a positive number");
  if (option.kind == Option::Kind::kSize && !Size(option)) {
    return refuse("a size such as 512MiB or 4GB");
  }
  return OkStatus();
}

std::string OptionValues::Text(const Option& option) const {
  return Has(option) ? Texts(option).back() : std::string(option.by_default);
}

std::optional<int64_t> OptionValues::Integer(const Option& option) const {
  int64_t number = 0;
  return absl::SimpleAtoi(Text(option), &number) ? std::optional(number) : std::nullopt;
}

std::optional<double> OptionValues::Number(const Option& option) const {
  const std::string text = Text(option);
  double number = 0;
  const std::string_view unit = option.kind == Option::Kind::kPercent ? "%" : "";
  return absl::SimpleAtod(absl::StripSuffix(text, unit), &number) && std::isfinite(number)
             ? std::optional(number)
             : std::nullopt;
}

std::optional<uint64_t> OptionValues::Size(const Option& option) const {
  return ParseBytes(Text(option));
}

fs::path OptionValues::Path(const Option& option) const { return PathFromText(Text(option)); }

std::vector<std::string> OptionValues::Texts(const Option& option) const {
  const auto found = given_.find(option.flag);
  if (found == given_.end()) return {};
  if (option.kind != Option::Kind::kList) return found->second;
  return absl::StrSplit(absl::StrJoin(found->second, ","), ',');
}

std::vector<fs::path> OptionValues::Paths(const Option& option) const {
  std::vector<fs::path> paths;
  for (const std::string& text : Texts(option)) paths.push_back(PathFromText(text));
  return paths;
}

}  // namespace npuc

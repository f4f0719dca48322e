#include "frontends/hub/backoff.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <absl/time/clock.h>

#include <algorithm>
#include <utility>

namespace npuc::hub {
namespace {

// The longest wait of the used-up quotas in a header such as `"api";r=0;t=55, "pages";r=9;t=80`.
std::optional<int64_t> SecondsUntilReset(const std::string& header) {
  std::optional<int64_t> longest;
  for (const std::string_view quota : absl::StrSplit(header, ',')) {
    std::map<std::string_view, uint32_t> parameters;
    for (const std::string_view parameter : absl::StrSplit(quota, ';')) {
      const std::pair<std::string_view, std::string_view> pair = absl::StrSplit(parameter, '=');
      if (uint32_t number = 0; absl::SimpleAtoi(pair.second, &number))
        parameters[absl::StripAsciiWhitespace(pair.first)] = number;
    }
    if (parameters.contains("r") && parameters["r"] == 0 && parameters.contains("t"))
      longest = std::max<int64_t>(parameters["t"], longest.value_or(0));
  }
  return longest;
}

// Retry-After holds seconds or a date.
std::optional<int64_t> SecondsUntilRetry(const std::string& header) {
  if (uint32_t seconds = 0; absl::SimpleAtoi(header, &seconds)) return seconds;
  absl::Time date;
  if (!absl::ParseTime("%a, %d %b %E4Y %H:%M:%S GMT", header, &date, nullptr)) return std::nullopt;
  return std::clamp<int64_t>(absl::ToInt64Seconds(date - absl::Now()), 0, UINT32_MAX);
}

}  // namespace

void Backoff::NoteOutage(const HttpResponse& response) {
  constexpr int64_t kTooManyRequests = 429;
  is_server_busy_ = true;
  std::optional<int64_t> seconds;
  if (response.status == kTooManyRequests)
    seconds = SecondsUntilReset(response.Header("ratelimit"));
  if (!seconds) seconds = SecondsUntilRetry(response.Header("retry-after"));
  // The server may have rounded its seconds down.
  if (seconds) stated_wait_ = std::chrono::seconds(*seconds > 0 ? *seconds + 1 : 0);
}

std::optional<Backoff::Duration> Backoff::Next() {
  // A busy server recovers. A machine that is offline, or a file that comes damaged, seldom does.
  const int most_retries = std::exchange(is_server_busy_, false) ? 5 : 2;
  const std::optional<Duration> stated = std::exchange(stated_wait_, std::nullopt);
  if (retries_ >= most_retries) return std::nullopt;
  const Duration doubling(250 << retries_++);
  return std::max(stated.value_or(doubling), Duration(250));
}

}  // namespace npuc::hub

#include "weights/quantize/band_errors.h"

#include <cmath>
#include <utility>

namespace npuc {

void BandErrors::Note(int64_t band, ChannelError error) {
  const std::scoped_lock lock(mutex_);
  if (missing_ == 0) return;
  if (bands_.empty()) bands_.resize(missing_);
  if (std::exchange(bands_[band], error) || --missing_ > 0) return;
  for (const std::optional<ChannelError>& each : std::exchange(bands_, {})) total_ += *each;
}

std::optional<double> BandErrors::Relative() {
  const std::scoped_lock lock(mutex_);
  if (missing_ > 0) return std::nullopt;
  return total_.squared_error == 0 ? 0 : std::sqrt(total_.squared_error / total_.squared_size);
}

}  // namespace npuc

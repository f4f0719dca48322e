#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "weights/quantize/channel_scale.h"

namespace npuc {

// The rounding errors of a matrix's bands. They add up in the bands' own order, however often and
// by whichever thread each is produced.
class BandErrors {
 public:
  explicit BandErrors(int64_t bands) : missing_(bands) {}

  void Note(int64_t band, ChannelError error);

  // Relative to the matrix, in the L2 norm. Nothing until each band has been noted.
  std::optional<double> Relative();

 private:
  std::mutex mutex_;
  int64_t missing_;
  // Held only from the first band to the last, so that memory does not follow a model's depth.
  std::vector<std::optional<ChannelError>> bands_;
  ChannelError total_{};
};

}  // namespace npuc

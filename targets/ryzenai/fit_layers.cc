#include "targets/ryzenai/fit_layers.h"

#include "ir/extract.h"
#include "support/text.h"

namespace npuc::ryzenai {

StatusOr<int> FitLayers(const Model& model, Setup setup, uint64_t budget) {
  // Calibration changes no size.
  setup.preparation.calibrator = nullptr;
  int fits = 0;
  int too_many = setup.steering.npu_layers ? *setup.steering.npu_layers + 1 : INT_MAX;
  Memory least;
  for (int candidate = too_many - 1; candidate > fits; candidate = fits + (too_many - fits) / 2) {
    Model copy = Clone(model);
    setup.steering.npu_layers = candidate;
    ABSL_ASSIGN_OR_RETURN(const Lowered lowered, Lower(copy, setup, {}));
    least = lowered.build.report.memory;
    too_many = std::min(too_many, lowered.npu.layers().total() + 1);
    const bool is_within = least.npu_weight_bytes + least.kv_cache_bytes <= budget;
    (is_within ? fits : too_many) = std::min(candidate, lowered.npu.layers().total());
  }
  if (fits > 0 || least.npu_weight_bytes + least.kv_cache_bytes == 0) return fits;
  return CheckFailed("nothing could be offloaded: --npu-memory is ", FormatBytes(budget),
                     ", but one layer needs ", FormatBytes(least.npu_weight_bytes),
                     " and the KV cache ", FormatBytes(least.kv_cache_bytes),
                     "; a lower --max-seq-len shrinks the cache");
}

}  // namespace npuc::ryzenai

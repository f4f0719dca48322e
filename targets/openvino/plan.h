#pragma once

#include "targets/target.h"

namespace npuc::openvino {

Status CheckBuildOptions(const BuildOptions& options);

StatusOr<Build> PlanBundle(Source& source, const BuildOptions& options,
                           std::span<PassHook* const> hooks);

}  // namespace npuc::openvino

// libFuzzer's way in. NPUC_FUZZ names the target; `./dev fuzz` sets it.
#include <cstdlib>
#include <iostream>

#include "tests/fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const char* const name = std::getenv("NPUC_FUZZ");
  static const npuc::fuzz::Target* const target = npuc::fuzz::FindTarget(name ? name : "");
  const absl::Status status = target ? npuc::fuzz::Try(*target, npuc::AsText({data, size}))
                                     : npuc::BadInput("NPUC_FUZZ names no target");
  if (status.ok()) return 0;
  std::cerr << status << '\n';
  std::abort();
}

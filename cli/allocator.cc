// The IR of a large graph is millions of small objects, on which the C library's allocator spends
// two fifths of a build. The program uses mimalloc. A program that links npuc chooses its own.

#include "cli/allocator.h"

#include <malloc.h>
#include <mimalloc-new-delete.h>
#include <sys/prctl.h>

namespace npuc::cli {

// By default, mimalloc keeps what is freed for a second, and each thread touches several huge
// pages.
void KeepAllocatorLean() {
  constexpr int kMilliseconds = 10;
  mi_option_set(mi_option_purge_delay, kMilliseconds);
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
}

// ONNX Runtime allocates from the C library.
void ReuseLargeBuffers() {
  constexpr int kMilliseconds = 5000;
  constexpr int kLargestBuffer = 32 << 20;
  mi_option_set(mi_option_purge_delay, kMilliseconds);
  mallopt(M_MMAP_THRESHOLD, kLargestBuffer);
  mallopt(M_TRIM_THRESHOLD, 4 * kLargestBuffer);
  mallopt(M_TOP_PAD, kLargestBuffer);
}

}  // namespace npuc::cli

// The IR of a large graph is millions of small objects, on which the C library's allocator spends
// two fifths of a build. The program uses mimalloc. A program that links npuc chooses its own.

#include "cli/allocator.h"

#include <mimalloc.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>

#include "support/os/platform.h"

namespace npuc::cli {
namespace {

std::atomic<bool> has_run_out = false;

void* OrThrow(void* block) {
  if (block) return block;
  has_run_out = true;
  throw std::bad_alloc();
}

}  // namespace

// By default, mimalloc keeps what is freed for a second, and each thread touches several huge
// pages.
void KeepAllocatorLean() {
  constexpr int kMilliseconds = 10;
  mi_option_set(mi_option_purge_delay, kMilliseconds);
  AvoidHugePages();
}

void ReportLackOfMemory() {
  // No caller catches what a destructor or a library's thread throws.
  static const std::terminate_handler usual = std::set_terminate([] {
    if (!has_run_out) usual();
    std::fputs("npuc: error: out of memory\n", stderr);
    std::_Exit(3);
  });
}

bool HasRunOutOfMemory() { return has_run_out; }

// ONNX Runtime allocates from the C library.
void ReuseLargeBuffers() {
  constexpr int kMilliseconds = 5000;
  constexpr int kLargestBuffer = 32 << 20;
  mi_option_set(mi_option_purge_delay, kMilliseconds);
  KeepFreedBuffers(kLargestBuffer);
}

}  // namespace npuc::cli

// mimalloc's own operators abort where these throw. The forms for arrays, and those that do not
// throw, call these.
void* operator new(size_t size) { return npuc::cli::OrThrow(mi_malloc(size)); }
void* operator new(size_t size, std::align_val_t alignment) {
  return npuc::cli::OrThrow(mi_malloc_aligned(size, static_cast<size_t>(alignment)));
}
void operator delete(void* block) noexcept { mi_free(block); }
void operator delete(void* block, size_t /*size*/) noexcept { mi_free(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { mi_free(block); }
void operator delete(void* block, size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  mi_free(block);
}

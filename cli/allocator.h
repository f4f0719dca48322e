#pragma once

namespace npuc::cli {

// Makes the program's allocator give memory back promptly.
void KeepAllocatorLean();

// For work that frees and allocates the same large buffers all the time, and would otherwise spend
// a quarter of its time on page faults.
void ReuseLargeBuffers();

}  // namespace npuc::cli

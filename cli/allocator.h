#pragma once

namespace npuc::cli {

// Makes the program's allocator give memory back promptly.
void KeepAllocatorLean();

// Makes a failed allocation end the command with exit code 3, and never with an abort.
void ReportLackOfMemory();
// Whether an allocation has failed.
bool HasRunOutOfMemory();

// For work that frees and allocates the same large buffers all the time, and would otherwise spend
// a quarter of its time on page faults.
void ReuseLargeBuffers();

}  // namespace npuc::cli

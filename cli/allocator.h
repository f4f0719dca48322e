#pragma once

namespace npuc::cli {

// Makes the program's allocator give memory back promptly.
void KeepAllocatorLean();

}  // namespace npuc::cli

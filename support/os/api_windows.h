// What the code for Windows shares.
#pragma once

#include <windows.h>

#include "support/system.h"

namespace npuc::windows {

// The error of GetLastError().
Status LastError(std::string_view action, const fs::path& path);

struct HandleCloser {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using UniqueHandle = std::unique_ptr<void, HandleCloser>;

}  // namespace npuc::windows

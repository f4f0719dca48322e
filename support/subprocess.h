// Runs another program, with limits.
#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "support/status.h"

namespace npuc {

// Gives the program `input`, and returns its standard output. It may be called from any thread. A
// program that fails, crashes or is still running after `patience` gives a failed check.
StatusOr<std::string> RunProgram(std::span<const std::string> command, std::string_view input,
                                 std::chrono::seconds patience);

// Makes this process's allocations fail beyond `bytes` in all.
void LimitOwnMemory(uint64_t bytes);

}  // namespace npuc

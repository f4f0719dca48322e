// Work that gets a process of its own, since it may crash, hang, or take much memory.
#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "support/json.h"

namespace npuc {

// npuc's first argument, if another npuc has started it. Then come a temporary folder and the
// arguments of a command, or kJobFlag and those of ChildJob::Serve().
inline constexpr std::string_view kChildFlag = "--as-child";
inline constexpr std::string_view kJobFlag = "--job";

// Define one at namespace scope. Both processes are npuc, and find it by its name.
class ChildJob {
 public:
  using Work = StatusOr<Json> (*)(const Json& request);

  ChildJob(std::string_view name, Work work);

  // Gives the work's result or error. A crash is absl::IsAborted(), and so is a job that takes
  // longer than `patience`. Any thread may call this.
  StatusOr<Json> Run(const Json& request, std::optional<std::chrono::seconds> patience = {}) const;

  // Does the job in the child.
  static Status Serve(std::span<const std::string> arguments);

 private:
  std::string_view name_;
};

}  // namespace npuc

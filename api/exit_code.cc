#include "api/exit_code.h"

#include <system_error>

namespace npuc {

int ExitCodeOf(const Status& status) {
  if (status.ok()) return 0;
  if (absl::IsFailedPrecondition(status)) return 1;
  return absl::IsInvalidArgument(status) ? 2 : 3;
}

Status Guarded(absl::FunctionRef<Status()> command) {
  try {
    return command();
  } catch (const std::bad_alloc&) {
    return SystemFailure("out of memory");
  } catch (const std::system_error& error) {
    return SystemFailure(error.what());
  } catch (const std::exception& error) {
    return Bug(error.what());
  }
}

}  // namespace npuc

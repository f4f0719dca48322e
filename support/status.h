// Errors are absl::Status values. Their code says whose fault it was, and so decides the exit code.
#pragma once

#include <absl/status/status.h>
#include <absl/status/status_macros.h>
#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>

#include <utility>

namespace npuc {

using absl::OkStatus;
using absl::Status;
using absl::StatusOr;
using absl::StrCat;

// The user's arguments or files are wrong.
template <typename... Pieces>
Status BadInput(const Pieces&... pieces) {
  return absl::InvalidArgumentError(StrCat(pieces...));
}

// The input is fine, but something that was asked of the result does not hold.
template <typename... Pieces>
Status CheckFailed(const Pieces&... pieces) {
  return absl::FailedPreconditionError(StrCat(pieces...));
}

// The machine let us down: a full disk, a denied permission.
template <typename... Pieces>
Status SystemFailure(const Pieces&... pieces) {
  return absl::UnavailableError(StrCat(pieces...));
}

// npuc broke one of its own invariants.
template <typename... Pieces>
Status Bug(const Pieces&... pieces) {
  return absl::InternalError(StrCat(pieces...));
}

// Puts "context: " before the message of an error.
template <typename... Pieces>
Status Within(const Status& status, const Pieces&... context) {
  if (status.ok()) return status;
  return {status.code(), StrCat(context..., ": ", status.message())};
}

template <typename T, typename... Pieces>
StatusOr<T> Within(StatusOr<T> result, const Pieces&... context) {
  if (result.ok()) return result;
  return Within(result.status(), context...);
}

}  // namespace npuc

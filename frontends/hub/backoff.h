// When to repeat a request that met an outage.
#pragma once

#include <chrono>
#include <optional>

#include "support/http.h"

namespace npuc::hub {

class Backoff {
 public:
  using Duration = std::chrono::milliseconds;

  // Records that the server has answered the current attempt with "try again later".
  void NoteOutage(const HttpResponse& response);
  // Starts counting anew, after an attempt that brought new bytes.
  void NoteProgress() { retries_ = 0; }

  // Ends the current attempt. Gives the wait before the next, or nothing if there is to be none.
  std::optional<Duration> Next();

 private:
  int retries_ = 0;
  bool is_server_busy_ = false;
  std::optional<Duration> stated_wait_;
};

}  // namespace npuc::hub

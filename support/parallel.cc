#include "support/parallel.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

#include "support/system.h"

namespace npuc {

Status ParallelFor(size_t count, int threads, absl::FunctionRef<Status(size_t)> job) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  size_t first_failure = count;
  Status result;

  const auto work = [&] {
    for (size_t index = next++; index < count; index = next++) {
      Status status;
      try {
        status = job(index);
      } catch (const std::bad_alloc&) {
        status = SystemFailure("out of memory");
      }
      if (status.ok()) continue;
      next = count;
      const std::scoped_lock lock(mutex);
      if (index < first_failure) {
        first_failure = index;
        result = std::move(status);
      }
    }
  };

  const size_t workers = std::min<size_t>(count, threads > 0 ? threads : UsableCores());
  std::vector<std::jthread> helpers;
  try {
    for (size_t i = 1; i < workers; ++i) helpers.emplace_back(work);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads do the jobs.
  }
  work();
  helpers.clear();
  return result;
}

}  // namespace npuc

#pragma once

#include "exec/array.h"
#include "support/system.h"

namespace npuc {

// Holds arrays until they are needed again: in memory up to a budget, and beyond it in a scratch
// file. So neither the number of tokens nor the model's depth decides how much memory is used.
class SpillStore {
 public:
  struct Handle {
    // Has no bytes while they are in the file.
    Array array;
    uint64_t size = 0;
    std::optional<uint64_t> offset = {};
  };

  explicit SpillStore(uint64_t budget) : room_(budget) {}

  // What the budget has left.
  uint64_t room() const { return room_; }

  StatusOr<Handle> Put(Array array);
  StatusOr<Array> Take(Handle handle);

 private:
  uint64_t room_;
  std::shared_ptr<const File> file_;
  uint64_t end_ = 0;
  // The file's free slots, by size. Sizes are powers of two, so that a growing array can reuse one.
  std::map<uint64_t, std::vector<uint64_t>> free_;
};

}  // namespace npuc

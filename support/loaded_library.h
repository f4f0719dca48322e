#pragma once

#include "support/system.h"

namespace npuc {

// A shared library that few commands need, and that costs the others neither time nor memory.
class LoadedLibrary {
 public:
  explicit LoadedLibrary(std::string file) : file_(std::move(file)) {}

  template <typename Function>
  void Find(const char* name, Function*& function) {
    const StatusOr<void*> address = LoadFunction(file_, name);
    status_.Update(address.status());
    function = reinterpret_cast<Function*>(address.value_or(nullptr));
  }

  // The first failure of Find().
  const Status& status() const { return status_; }

 private:
  std::string file_;
  Status status_;
};

}  // namespace npuc

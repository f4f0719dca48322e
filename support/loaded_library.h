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

// An object of a library's C interface, with the function that destroys it.
using CObject = std::unique_ptr<void, void (*)(void*)>;

// Calls a function whose last parameter receives a new object. `api.Check()` judges its result.
template <typename Function>
StatusOr<CObject> CreateObject(const auto& api, Function* create, void (*destroy)(void*),
                               auto... arguments) {
  void* object = nullptr;
  ABSL_RETURN_IF_ERROR(api.Check(create(arguments..., &object)));
  return CObject(object, destroy);
}

}  // namespace npuc

#pragma once

#include "frontends/decoder/parts.h"
#include "frontends/stored_tensors.h"

namespace npuc {

// Reads modules from tensors of floats. The first error is kept for status(), and reading goes on
// with zeros, so a caller can read a model and check once.
class FloatTensors {
 public:
  explicit FloatTensors(StoredTensors tensors) : tensors_(std::move(tensors)) {}

  bool Has(std::string_view module) const { return tensors_.Find(StrCat(module, ".weight")); }
  // Of the module's weight. 1 if there is none, which reading it will report.
  int64_t RowsOf(std::string_view module) const;

  // Each takes the module's bias too, if it has one.
  Linear Matrix(const std::string& module, int64_t rows, int64_t columns);
  LayerNorm Norm(const std::string& module, int64_t size);

  StoredTensors& all() { return tensors_; }
  const Status& status() const { return status_; }

 private:
  Tensor Take(const std::string& name, const Ints& dims);

  StoredTensors tensors_;
  Status status_;
};

}  // namespace npuc

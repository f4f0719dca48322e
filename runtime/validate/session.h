// Stock ONNX Runtime, which is loaded on first use. NPUC_ONNXRUNTIME names another build of it.
#pragma once

#include "ir/graph.h"
#include "runtime/validate/array.h"
#include "support/system.h"

namespace npuc {

struct SessionSetup {
  // 0 for one on each core.
  int threads = 0;
  // If set, the fused operators run on libnpuc_ops.so, with the weights that this header indexes.
  fs::path weight_header;
};

// What ONNX Runtime refuses is bad input; a runtime that cannot be loaded is a system failure.
class Session {
 public:
  static StatusOr<Session> Open(const fs::path& model_file, const SessionSetup& setup);
  // Writes the model to a temporary folder first.
  static StatusOr<Session> Open(const Model& model, const SessionSetup& setup);

  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  // Takes from `feeds` what the model has inputs for, and gives all its outputs.
  StatusOr<Arrays> Run(const Arrays& feeds) const;

 private:
  struct State;
  explicit Session(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace npuc

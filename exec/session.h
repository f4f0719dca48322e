// Stock ONNX Runtime, which is loaded on first use. NPUC_ONNXRUNTIME names another build of it.
#pragma once

#include "exec/array.h"
#include "ir/graph.h"
#include "support/system.h"

namespace npuc {

struct SessionSetup {
  // 0 means one thread for each core.
  int threads = 0;
  // A library of custom operators to load, if any, and the session's config entries for it.
  fs::path ops_library = {};
  std::map<std::string, std::string> config = {};
};

// A model that ONNX Runtime refuses is bad input. A runtime that cannot be loaded is a system
// failure.
class Session {
 public:
  static StatusOr<Session> Open(const fs::path& model_file, const SessionSetup& setup);
  // Writes the model to a temporary folder first.
  static StatusOr<Session> Open(const Model& model, const SessionSetup& setup);

  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  // Runs the model and returns all its outputs. Feeds for which the model has no input are ignored.
  StatusOr<Arrays> Run(const Arrays& feeds) const;

 private:
  struct State;
  explicit Session(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace npuc

// Stock ONNX Runtime, which is loaded on first use. NPUC_ONNXRUNTIME names another build of it.
#pragma once

#include "exec/array.h"
#include "ir/graph.h"
#include "support/system.h"

namespace npuc {

// An execution provider that comes as a plugin library.
struct ProviderSetup {
  std::string name;
  fs::path library;
  std::map<std::string, std::string> options;
};

struct SessionSetup {
  // 0 means one thread for each core.
  int threads = 0;
  // Whether the session computes on its caller's thread alone, so that many can run side by side.
  bool is_serial = false;
  // Whether to run quickly, with ONNX Runtime's fusions, and not node by node as a reference does.
  bool is_tuned = false;
  // A library of custom operators to load, if any, and the session's config entries for it.
  fs::path ops_library = {};
  std::map<std::string, std::string> config = {};
  // Runs the nodes that it takes, in place of the CPU.
  std::optional<ProviderSetup> provider = {};
  // Whether the model has the operator of exec/half_gemm.h. OpenMapped() sets it.
  bool has_half_gemms = false;
};

// The name by which the runtime is loaded.
std::string OnnxRuntimeLibrary();

// Loads that library with its telemetry off, and gives its OrtGetApiBase().
StatusOr<void*> LoadOnnxRuntime();

// Makes the process's one environment, with the settings that a Session needs, unless it exists.
Status StartOnnxRuntime(int threads);

using Feeds = std::map<std::string, const Array*>;

// A model that ONNX Runtime refuses is bad input. A runtime that cannot be loaded is a system
// failure.
class Session {
 public:
  static StatusOr<Session> Open(const fs::path& model_file, const SessionSetup& setup);
  // Expands the layer operators, and reads all the model's constants into memory.
  static StatusOr<Session> Open(Model model, const SessionSetup& setup);
  // The same for a model of any size, which is to run many times. ONNX Runtime maps the constants
  // that a file holds as they are, and is handed the others, with a Gemm's matrix left in fp16 if
  // it is so stored. A tensor that `sibling` holds in memory is not read again.
  static StatusOr<Session> OpenMapped(Model model, SessionSetup setup,
                                      const Session* sibling = nullptr);
  // Whether ONNX Runtime takes the file. The weights that lie beside it are not read.
  static Status CheckOpens(const fs::path& model_file, SessionSetup setup);

  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  // Runs the model and returns all its outputs. Feeds for which the model has no input are ignored.
  StatusOr<Arrays> Run(const Feeds& feeds) const;

 private:
  struct State;
  explicit Session(std::unique_ptr<State> state);
  // `external` has constants whose bytes the model lacks. `model` is what Ort::Session takes: a
  // path, or bytes and their count.
  static StatusOr<Session> Create(const SessionSetup& setup, const Arrays& external, auto... model);

  std::unique_ptr<State> state_;
};

}  // namespace npuc

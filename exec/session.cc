#include "exec/session.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <onnxruntime_cxx_api.h>

#include <thread>

#include "ir/onnx/writer.h"
#include "support/paths.h"
#include "weights/file_writer.h"

namespace npuc {
namespace {

// ONNX Runtime hangs if it cannot start one of its threads. So the failure is only recorded, in the
// Status that `failure` points to, and the pool is then never used.
OrtCustomThreadHandle StartThread(void* failure, OrtThreadWorkerFn work, void* argument) {
  try {
    std::thread(work, argument).detach();
  } catch (const std::exception& error) {
    *static_cast<Status*>(failure) =
        SystemFailure("cannot start a thread (", error.what(), "); try fewer --threads");
  }
  return static_cast<OrtCustomThreadHandle>(failure);
}

StatusOr<const Ort::Env*> StartRuntime(int threads) {
  const char* chosen = std::getenv("NPUC_ONNXRUNTIME");
  ABSL_ASSIGN_OR_RETURN(void* entry,
                        LoadFunction(chosen ? chosen : "libonnxruntime.so.1", "OrtGetApiBase"));
  const OrtApiBase* base = reinterpret_cast<decltype(&OrtGetApiBase)>(entry)();
  const OrtApi* api = base->GetApi(ORT_API_VERSION);
  if (!api) return SystemFailure("ONNX Runtime ", base->GetVersionString(), " is too old");
  Ort::InitApi(api);
  // Validation opens hundreds of small sessions, so all sessions share a thread pool.
  Ort::ThreadingOptions pool;
  pool.SetGlobalIntraOpNumThreads(threads > 0 ? threads : UsableCores());
  pool.SetGlobalInterOpNumThreads(1);
  pool.SetGlobalSpinControl(0);
  Status failure;
  pool.SetGlobalCustomCreateThreadFn(StartThread);
  pool.SetGlobalCustomThreadCreationOptions(&failure);
  // The environment lives as long as the process does, so its threads are never joined.
  pool.SetGlobalCustomJoinThreadFn([](OrtCustomThreadHandle /*thread*/) {});
  try {
    static const Ort::Env* const environment = new Ort::Env(pool, ORT_LOGGING_LEVEL_FATAL, "npuc");
    ABSL_RETURN_IF_ERROR(failure);
    return environment;
  } catch (const Ort::Exception& error) {
    return SystemFailure("cannot start ONNX Runtime: ", error.what());
  }
}

Status Refused(const Ort::Exception& error) {
  const std::string message = absl::StrReplaceAll(error.what(), {{"\n", " "}});
  if (absl::StrContains(message, "bad_alloc") || absl::StrContains(message, "Failed to allocate"))
    return SystemFailure("out of memory; ONNX Runtime says: ", message);
  return BadInput("ONNX Runtime says: ", message);
}

}  // namespace

struct Session::State {
  std::unique_ptr<TempFolder> folder;
  Ort::Session session{nullptr};
};

Session::Session(std::unique_ptr<State> state) : state_(std::move(state)) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

StatusOr<Session> Session::Open(const fs::path& model_file, const SessionSetup& setup) {
  static const StatusOr<const Ort::Env*> runtime = StartRuntime(setup.threads);
  ABSL_ASSIGN_OR_RETURN(const Ort::Env* environment, runtime);
  const fs::path& library = setup.ops_library;
  if (!library.empty() && !fs::exists(library)) {
    return SystemFailure("npuc's installation lacks ", PathText(library));
  }
  try {
    Ort::SessionOptions options;
    options.DisablePerSessionThreads();
    // ONNX Runtime's graph optimizer loses accuracy, and would blur the comparison.
    options.SetGraphOptimizationLevel(ORT_DISABLE_ALL);
    for (const auto& [key, value] : setup.config)
      options.AddConfigEntry(key.c_str(), value.c_str());
    if (!library.empty()) options.RegisterCustomOpsLibrary(library.c_str());
    auto state = std::make_unique<State>();
    state->session = Ort::Session(*environment, model_file.c_str(), options);
    return Session(std::move(state));
  } catch (const Ort::Exception& error) {
    return Refused(error);
  }
}

StatusOr<Session> Session::Open(const Model& model, const SessionSetup& setup) {
  FileLayout data("model.onnx.data");
  ABSL_ASSIGN_OR_RETURN(std::string bytes, SerializeOnnx(model, data));
  const std::array files = {FileLayout::OfBytes("model.onnx", std::move(bytes)), std::move(data)};
  ABSL_ASSIGN_OR_RETURN(auto folder, TempFolder::Create());
  ABSL_RETURN_IF_ERROR(WriteFiles(folder->path(), files, setup.threads).status());
  ABSL_ASSIGN_OR_RETURN(Session session, Open(folder->path() / files[0].path(), setup));
  session.state_->folder = std::move(folder);
  return session;
}

StatusOr<Arrays> Session::Run(const Arrays& feeds) const {
  Ort::Session& session = state_->session;
  try {
    const auto memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
    Ort::IoBinding binding(session);
    for (const std::string& name : session.GetInputNames()) {
      const auto feed = feeds.find(name);
      if (feed == feeds.end()) return BadInput("there is no value for the input '", name, "'");
      const Array& array = feed->second;
      binding.BindInput(name.c_str(), Ort::Value::CreateTensor(
                                          memory, const_cast<char*>(array.bytes.data()),
                                          array.bytes.size(), array.dims.data(), array.dims.size(),
                                          static_cast<ONNXTensorElementDataType>(array.dtype)));
    }
    for (const std::string& name : session.GetOutputNames()) {
      binding.BindOutput(name.c_str(), memory);
    }
    session.Run(Ort::RunOptions(), binding);

    Arrays outputs;
    const std::vector<std::string> names = binding.GetOutputNames();
    const std::vector<Ort::Value> values = binding.GetOutputValues();
    for (size_t i = 0; i < names.size(); ++i) {
      if (!values[i].IsTensor()) continue;
      const auto info = values[i].GetTensorTypeAndShapeInfo();
      Array& array = outputs[names[i]] = {DTypeFromOnnx(info.GetElementType()), info.GetShape()};
      if (const uint64_t size = Tensor::ByteSize(array.dtype, array.dims).value_or(0); size > 0) {
        array.bytes.assign(static_cast<const char*>(values[i].GetTensorRawData()), size);
      }
    }
    return outputs;
  } catch (const Ort::Exception& error) {
    return Refused(error);
  }
}

}  // namespace npuc

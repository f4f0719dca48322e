#include "exec/session.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <onnxruntime_cxx_api.h>

#include <thread>

#include "exec/half_gemm.h"
#include "ir/builder.h"
#include "ir/gelu_experts.h"
#include "ir/onnx/writer.h"
#include "ir/ops.h"
#include "support/os/process.h"
#include "support/parallel.h"
#include "support/paths.h"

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

StatusOr<Ort::Env*> StartRuntime(int threads) {
  ABSL_ASSIGN_OR_RETURN(void* entry, LoadOnnxRuntime());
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
    static auto* const environment = new Ort::Env(pool, ORT_LOGGING_LEVEL_FATAL, "npuc");
    ABSL_RETURN_IF_ERROR(failure);
    return environment;
  } catch (const Ort::Exception& error) {
    return SystemFailure("cannot start ONNX Runtime: ", error.what());
  }
}

Status Refused(const Ort::Exception& error) {
  const std::string message = absl::StrReplaceAll(error.what(), {{"\n", " "}});
  for (const char* sign :
       {"bad_alloc", "Failed to allocate", "failed to map segment", "Cannot allocate memory"}) {
    if (absl::StrContains(message, sign))
      return SystemFailure("out of memory; ONNX Runtime says: ", message);
  }
  return BadInput("ONNX Runtime says: ", message);
}

// ONNX Runtime copies a constant on its way in, and never an input. So large constants become
// inputs.
bool IsLargeConstant(const Value& value) {
  return value.kind() == Value::Kind::kConstant && value.initializer()->byte_size() >= 64 * kKiB;
}

void TurnIntoInput(Value& constant, const Type& type) {
  Graph& graph = *constant.graph();
  Value& input = *graph.AddInput(graph.UniqueValueName("taken"), type);
  Graph::Supersede(constant, input);
  input.type = type;
}

// Only matmuls are much faster on constants, which they repack.
bool IsRepacked(const Value& constant, bool is_tuned) {
  return std::ranges::any_of(constant.uses(), [&](const Use& use) {
    return As<op::MatMulNBits>(use.node) || (is_tuned && As<op::MatMul>(use.node));
  });
}

// A constant that became an input.
struct HeldConstant {
  Tensor source;
  std::shared_ptr<Array> array = std::make_shared<Array>();
};
using HeldConstants = std::map<std::string, HeldConstant>;

StatusOr<HeldConstants> TakeLargeConstants(Graph& graph, bool is_tuned) {
  uint64_t room_to_repack = 1024 * kMiB;
  HeldConstants taken;
  for (Value* constant : std::vector(graph.initializers())) {
    const Tensor& data = *constant->initializer();
    if (!IsLargeConstant(*constant)) continue;
    if (IsRepacked(*constant, is_tuned) && data.byte_size() <= room_to_repack) {
      room_to_repack -= data.byte_size();
      continue;
    }
    ABSL_ASSIGN_OR_RETURN(*taken.emplace(constant->name(), HeldConstant{data}).first->second.array,
                          Within(Array::Read(data), "tensor '", constant->name(), "'"));
    TurnIntoInput(*constant, data.type());
  }
  graph.RemoveUnusedConstants();
  return taken;
}

Ort::Value ViewOf(const Array& array) {
  return Ort::Value::CreateTensor(Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault),
                                  const_cast<char*>(array.bytes.data()), array.bytes.size(),
                                  array.dims.data(), array.dims.size(),
                                  static_cast<ONNXTensorElementDataType>(array.dtype));
}

StatusOr<Ort::Env*> Runtime(int threads) {
  static const StatusOr<Ort::Env*> runtime = StartRuntime(threads);
  return runtime;
}

Status AddProvider(const ProviderSetup& provider, Ort::Env& environment,
                   Ort::SessionOptions& options) {
  const auto find_devices = [&] {
    std::vector<Ort::ConstEpDevice> devices = environment.GetEpDevices();
    std::erase_if(devices, [&](const auto& device) { return device.EpName() != provider.name; });
    return devices;
  };
  if (find_devices().empty())
    environment.RegisterExecutionProviderLibrary(provider.name.c_str(), provider.library.native());
  const std::vector<Ort::ConstEpDevice> devices = find_devices();
  if (devices.empty()) return BadInput(PathText(provider.library), " offers no ", provider.name);
  options.AppendExecutionProvider_V2(environment, devices,
                                     std::unordered_map<std::string, std::string>(
                                         provider.options.begin(), provider.options.end()));
  return OkStatus();
}

// ONNX Runtime's own builds would send usage data. Once threads run, a change of the environment
// would race with one that starts a process.
[[maybe_unused]] const bool kHasNoTelemetry = [] {
  SetVariable("ORT_DISABLE_TELEMETRY", "1");
  return true;
}();

}  // namespace

std::string OnnxRuntimeLibrary() {
  const char* chosen = std::getenv("NPUC_ONNXRUNTIME");
  return chosen ? chosen : PathText(InstalledPath("lib") / SharedLibraryName("onnxruntime"));
}

StatusOr<void*> LoadOnnxRuntime() { return LoadFunction(OnnxRuntimeLibrary(), "OrtGetApiBase"); }

Status StartOnnxRuntime(int threads) { return Runtime(threads).status(); }

struct Session::State {
  HeldConstants constants;
  Ort::Session session{nullptr};
};

Session::Session(std::unique_ptr<State> state) : state_(std::move(state)) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

StatusOr<Session> Session::Create(const SessionSetup& setup, const Arrays& external,
                                  auto... model) {
  ABSL_ASSIGN_OR_RETURN(Ort::Env * environment, Runtime(setup.threads));
  const fs::path& library = setup.ops_library;
  if (!library.empty() && !fs::exists(library)) {
    return SystemFailure("npuc's installation lacks ", PathText(library));
  }
  try {
    Ort::SessionOptions options;
    if (setup.is_serial) {
      options.SetIntraOpNumThreads(1);
    } else {
      options.DisablePerSessionThreads();
    }
    // An arena would keep the most memory that any step needed.
    if (!setup.is_tuned) options.DisableCpuMemArena();
    options.DisableMemPattern();
    // ONNX Runtime's graph optimizer loses accuracy, and would blur the comparison. A provider gets
    // the graph that it would get on the device.
    if (!setup.provider && !setup.is_tuned) options.SetGraphOptimizationLevel(ORT_DISABLE_ALL);
    for (const auto& [key, value] : setup.config)
      options.AddConfigEntry(key.c_str(), value.c_str());
    if (!library.empty()) options.RegisterCustomOpsLibrary(library.c_str());
    if (setup.has_half_gemms) options.Add(HalfGemmDomain());
    if (setup.provider) ABSL_RETURN_IF_ERROR(AddProvider(*setup.provider, *environment, options));
    std::vector<std::string> names;
    std::vector<Ort::Value> values;
    for (const auto& [name, array] : external) {
      names.push_back(name);
      values.push_back(ViewOf(array));
    }
    if (!names.empty()) options.AddExternalInitializers(names, values);
    auto state = std::make_unique<State>();
    state->session = Ort::Session(*environment, model..., options);
    return Session(std::move(state));
  } catch (const Ort::Exception& error) {
    return Refused(error);
  }
}

StatusOr<Session> Session::Open(const fs::path& model_file, const SessionSetup& setup) {
  return Create(setup, {}, model_file.c_str());
}

StatusOr<Session> Session::Open(Model model, const SessionSetup& setup) {
  ExpandLayers(model);
  ExpandGeluExperts(model);
  ABSL_ASSIGN_OR_RETURN(HeldConstants constants, TakeLargeConstants(*model.graph, setup.is_tuned));
  FileLayout unused("");
  ABSL_ASSIGN_OR_RETURN(const std::string bytes, SerializeOnnx(model, unused, UINT64_MAX));
  ABSL_ASSIGN_OR_RETURN(Session session, Create(setup, {}, bytes.data(), bytes.size()));
  session.state_->constants = std::move(constants);
  return session;
}

StatusOr<Session> Session::OpenMapped(Model model, SessionSetup setup, const Session* sibling) {
  ExpandLayers(model);
  ExpandGeluExperts(model);
  model.graph->RemoveUnusedConstants();
  // ONNX Runtime maps only the files of one folder, and follows no link out of it.
  std::optional<fs::path> folder;
  std::map<std::string, FilePlace> places;
  std::vector<std::pair<Tensor, Array*>> unread;
  Arrays handed;
  HeldConstants inputs;
  std::map<const Recipe*, std::shared_ptr<Array>> in_memory;
  if (sibling) {
    for (const auto& [name, held] : sibling->state_->constants)
      in_memory[&held.source.recipe()] = held.array;
  }
  for (Value* constant : std::vector(model.graph->initializers())) {
    const Tensor data = *constant->initializer();
    if (data.byte_size() <= kKiB) continue;
    const std::optional<FilePlace> place = data.recipe().place();
    std::error_code error;
    const fs::path file = place ? fs::canonical(place->path, error) : fs::path();
    if (!file.empty() && !folder) folder = file.parent_path();
    const bool is_mapped = place && !file.empty() && file.parent_path() == folder;
    places[constant->name()] =
        is_mapped ? FilePlace{file.filename(), place->offset} : FilePlace{"handed", 0};
    if (is_mapped) continue;
    if (!IsLargeConstant(*constant) || IsRepacked(*constant, setup.is_tuned)) {
      unread.emplace_back(data, &handed[constant->name()]);
      continue;
    }
    const auto [entry, is_new] = in_memory.try_emplace(&data.recipe(), std::make_shared<Array>());
    const Tensor held = UseHalfGemms(model, *constant).value_or(data);
    if (is_new) unread.emplace_back(held, entry->second.get());
    setup.has_half_gemms |= held.dtype() != data.dtype();
    inputs.emplace(constant->name(), HeldConstant{data, entry->second});
    TurnIntoInput(*constant, held.type());
  }
  model.graph->RemoveUnusedConstants();
  ABSL_RETURN_IF_ERROR(ParallelFor(unread.size(), setup.threads, [&](size_t i) -> Status {
    ABSL_ASSIGN_OR_RETURN(*unread[i].second, Array::Read(unread[i].first));
    return OkStatus();
  }));
  ABSL_ASSIGN_OR_RETURN(
      const std::string bytes,
      SerializeOnnx(model, [&](const std::string& name, const Tensor& /*tensor*/) {
        const auto place = places.find(name);
        return place == places.end() ? std::nullopt : std::optional(place->second);
      }));
  if (folder)
    setup.config["session.model_external_initializers_file_folder_path"] = PathText(*folder);
  ABSL_ASSIGN_OR_RETURN(Session session, Create(setup, handed, bytes.data(), bytes.size()));
  session.state_->constants = std::move(inputs);
  return session;
}

Status Session::CheckOpens(const fs::path& model_file, SessionSetup setup) {
  setup.config["session.disable_prepacking"] = "1";
  return Open(model_file, setup).status();
}

StatusOr<Arrays> Session::Run(const Feeds& feeds) const {
  Ort::Session& session = state_->session;
  try {
    const auto memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
    Ort::IoBinding binding(session);
    for (const std::string& name : session.GetInputNames()) {
      const auto constant = state_->constants.find(name);
      const bool is_constant = constant != state_->constants.end();
      if (!is_constant && !feeds.contains(name))
        return BadInput("there is no value for the input '", name, "'");
      const Array& array = is_constant ? *constant->second.array : *feeds.at(name);
      binding.BindInput(name.c_str(), ViewOf(array));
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

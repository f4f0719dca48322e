#include "targets/qnn/host.h"

#include <absl/strings/match.h>

#include "ir/builder.h"
#include "support/os/process.h"
#include "support/python_packages.h"
#include "targets/qnn/bundle.h"
#include "targets/qnn/options.h"
#include "targets/qnn/provider.h"

namespace npuc::qnn {
namespace {

// The first Snapdragon X's cores, as Arm Linux shows them.
constexpr std::string_view kFirstOryon = "implementer 0x51 part 0x001";

// The id of the X2's NPU is not known, so on Windows any of Qualcomm's in that class counts.
const Accelerator* FindHtp(const Hardware& hardware) {
  for (const Accelerator& each : hardware.accelerators) {
    if (each.is_compute_accelerator && each.id.starts_with(R"(ACPI\QCOM)")) return &each;
  }
  return FindAccelerator(hardware, "fastrpc-cdsp");
}

// A provider whose backend does not start leaves every node to the CPU, with no error. So this
// opens a model that may not fall back. That also registers the provider for onnxruntime-genai.
Status StartProvider(const fs::path& library, const Bundle& bundle, int threads) {
  Model model;
  model.SetOpset("", 21);
  Graph& graph = *model.graph;
  Value* x = graph.AddInput("x", Tensor::Filled(DType::kFloat32, {1, 32}, 0).type());
  graph.AddOutput(*GraphBuilder(model, graph.return_node(), "probe").Add("Sigmoid", {x}));
  SessionSetup setup = SetupFor(library, bundle.folder, bundle.layout, /*is_prepared=*/true);
  setup.threads = threads;
  setup.config["session.disable_cpu_ep_fallback"] = "1";
  const MutedStream muted(Stream::kOutput);
  return Within(Session::Open(std::move(model), setup).status(), "the QNN provider does not start");
}

}  // namespace

std::optional<HostNpu> FindNpu(const Hardware& hardware) {
  const Accelerator* device = FindHtp(hardware);
  const std::string& cpu = hardware.processor;
  // WSL shows no device, so there the first Snapdragon X is told by its cores.
  if (!device && cpu != kFirstOryon) return std::nullopt;
  HostNpu npu{"Snapdragon X", device ? *device : Accelerator()};
  if (absl::StrContains(cpu, " X2")) {
    npu.chip = "Snapdragon X2";
    npu.flags.emplace_back(kChip.flag, "x2-elite");
  } else if (cpu == kFirstOryon || absl::StrContains(cpu, " X1") ||
             FindAccelerator(hardware, R"(ACPI\QCOM0D0A)")) {
    npu.flags.emplace_back(kChip.flag, "x-elite");
  } else {
    npu.chip = "Hexagon";
    npu.unsupported = "npuc does not know this chip to be a Snapdragon X or X2";
  }
  if (!npu.device.has_driver())
    npu.obstacle = "it has no driver; install the laptop's firmware and drivers";
  return npu;
}

Software FindInstalledProvider() {
  Software provider{.role = Software::Role::kRuntime,
                    .name = "onnxruntime-qnn",
                    .remedy = "pip install onnxruntime-qnn"};
  for (const fs::path& package : FindPythonPackage("onnxruntime_qnn")) {
    if (std::error_code ignored; !fs::exists(ProviderIn(package), ignored)) continue;
    provider.path = ProviderIn(package);
    provider.version = PackageVersion(package);
    break;
  }
  return provider;
}

StatusOr<Software> FindProviderFor(RunsOn device, const Hardware& hardware,
                                   const OptionValues& values) {
  const bool is_linux =
      hardware.system == Hardware::System::kLinux || hardware.system == Hardware::System::kWsl;
  if (device == RunsOn::kSimulator && (!is_linux || hardware.processor.starts_with("implementer")))
    return SystemFailure("Qualcomm's simulator runs only on x86 Linux");
  Software provider = FindInstalledProvider();
  if (values.Has(kProvider)) {
    ABSL_ASSIGN_OR_RETURN(provider.path, FindProvider(values));
    provider.version = PackageVersion(provider.path.parent_path());
  }
  ABSL_RETURN_IF_ERROR(provider.Require());
  return provider;
}

StatusOr<VendorRuntime> Bundle::FindRuntime(RunsOn device, const Hardware& hardware,
                                            const OptionValues& values) const {
  if (device == RunsOn::kSimulator && layout.shares_binaries)
    return BadInput("the binaries of ", kShareBinaries.flag, " crash Qualcomm's simulator");
  ABSL_ASSIGN_OR_RETURN(const Software provider, FindProviderFor(device, hardware, values));
  const auto load = [this, library = provider.path](
                        const LoadOptions& options) -> StatusOr<std::unique_ptr<LanguageModel>> {
    ABSL_RETURN_IF_ERROR(StartProvider(library, *this, options.threads));
    return LoadOnGenai({.folder = folder,
                        // For kAffinityFile.
                        .working_folder = layout.has_fused_attention() ? folder : "",
                        .padding = layout.prefill_length - 1},
                       options);
  };
  return VendorRuntime{.simulator = "Qualcomm's simulator", .software = provider, .load = load};
}

}  // namespace npuc::qnn

#include "targets/ryzenai/host.h"

#include <absl/strings/match.h>

#include "support/os/process.h"
#include "support/paths.h"
#include "support/version.h"
#include "targets/ryzenai/bins/installation.h"
#include "targets/ryzenai/options.h"
#include "targets/ryzenai/settings.h"

namespace npuc::ryzenai {
namespace {

struct Chip {
  std::string_view device;
  // Empty for any.
  std::string_view revision;
  std::string_view name;
  std::string_view unsupported = {};
};

constexpr std::string_view kOtherKernels = "npuc has no kernels of this generation";
// The first match counts.
constexpr Chip kChips[] = {
    {"1502", "", "Phoenix or Hawk Point", "this chip runs no language models"},
    {"17F0", "10", "Strix"},
    {"17F0", "11", "Strix Halo"},
    {"17F0", "20", "Krackan"},
    {"17F0", "", "XDNA 2"},
    {"17F1", "", "aie4", kOtherKernels},
    {"17F2", "", "aie4", kOtherKernels},
    {"17F3", "", "aie4", kOtherKernels},
    {"1B0A", "", "aie4", kOtherKernels},
    {"1B0B", "", "aie4", kOtherKernels},
    {"1B0C", "", "aie4", kOtherKernels}};

// WSL only compiles, and its bundles run in Windows.
bool HasHybridFlow(const Hardware& hardware) { return hardware.system != Hardware::System::kLinux; }

Software FindProviderLibrary() {
  return {.role = Software::Role::kRuntime,
          .name = "AMD's RyzenAI provider",
          .remedy =
              "install AMD's Ryzen AI Software 1.7 or later, and activate its environment or set "
              "RYZENAI_EP_PATH",
          .path = FindProviderOfThisMachine(MachineRoot()).value_or(fs::path())};
}

VendorRuntime OnOperatorLibrary(const Bundle& bundle, GenaiModelSetup setup) {
  const SessionSetup session = bundle.SetupForCpu(/*threads=*/0);
  setup.cpu_session = session.config;
  setup.cpu_session["custom_ops_library"] = PathText(session.ops_library.filename());
  setup.working_folder = session.ops_library.parent_path();
  return {.simulator = "npuc's CPU operator library",
          .software = {.role = Software::Role::kRuntime,
                       .name = "the operator library",
                       .path = session.ops_library,
                       .version = std::string(Version())},
          .load = std::bind_front(LoadOnGenai, std::move(setup)),
          .is_reference = true};
}

}  // namespace

std::optional<HostNpu> FindNpu(const Hardware& hardware) {
  for (const Chip& chip : kChips) {
    const Accelerator* device =
        FindAccelerator(hardware, StrCat(R"(PCI\VEN_1022&DEV_)", chip.device));
    if (!device || !absl::StrContains(device->id, StrCat("&REV_", chip.revision))) continue;
    HostNpu npu{std::string(chip.name), *device, std::string(chip.unsupported)};
    if (!HasHybridFlow(hardware)) npu.flags.emplace_back("--strategy", "npu");
    if (!device->has_driver()) {
      npu.obstacle = hardware.system == Hardware::System::kLinux
                         ? "it has no driver; amdxdna comes with Linux 6.14 and later"
                         : "it has no driver; install AMD's NPU driver";
    }
    return npu;
  }
  if (hardware.system == Hardware::System::kWsl &&
      absl::StrContainsIgnoreCase(hardware.processor, "Ryzen AI"))
    return HostNpu{"Ryzen AI"};
  return std::nullopt;
}

std::vector<Software> FindSoftware() {
  return {FindProviderLibrary(),
          {.role = Software::Role::kKernels,
           .name = "AMD's dyn_bins.zip",
           .remedy = "install AMD's Ryzen AI Software 1.7 or later, or give --txn-library",
           .path = FindBinsOfThisMachine(MachineRoot()).value_or(fs::path())}};
}

StatusOr<VendorRuntime> FindRuntime(const Bundle& bundle, RunsOn device, const Hardware& hardware) {
  const Manifest::Options& built = bundle.manifest.options;
  const GenaiModelSetup setup{.folder = bundle.folder, .rope_switch = built.rope_switch};
  if (device == RunsOn::kSimulator) return OnOperatorLibrary(bundle, setup);
  if (const Json* runtime = FindMember(built.of_target, {kRuntime.manifest_key});
      runtime && *runtime == "reference")
    return BadInput("the bundle was compiled with ", kRuntime.flag, " reference, for the CPU");
  if (bundle.generation == &kV1)
    return BadInput("the bundle has v1 kernels, which Ryzen AI 1.7 and later do not load");
  if (!bundle.Is(kNpuOnly) && !HasHybridFlow(hardware))
    return BadInput("the bundle is hybrid, which needs Windows; compile with --strategy npu");
  const Software provider = FindProviderLibrary();
  ABSL_RETURN_IF_ERROR(provider.Require());
  const auto load = [setup, library = fs::absolute(provider.path)](const LoadOptions& options) {
    // onnxruntime-genai registers this provider itself, and fails if that finds no NPU.
    SetVariable("RYZENAI_EP_PATH", PathText(library));
    return LoadOnGenai(setup, options);
  };
  return VendorRuntime{.software = provider, .load = load};
}

}  // namespace npuc::ryzenai

#include "api/devices.h"

#include "api/options.h"
#include "targets/registry.h"

namespace npuc {
namespace {

// The first flag among the values that only `target` acts on, or nothing.
std::optional<std::string_view> FindFlagOf(const TargetInfo& target, const OptionValues& values) {
  std::vector<Option> options = target.options;
  if (!target.default_strategy.empty()) options.insert(options.end(), {kStrategy, kAttributes});
  if (target.vendor) {
    for (const auto& ignored : target.vendor->ignored) options.push_back({.flag = ignored.flag});
  }
  const auto given =
      std::ranges::find_if(options, [&](const Option& option) { return values.Has(option); });
  return given == options.end() ? std::nullopt : std::optional(given->flag);
}

Json TextOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace

std::vector<Software> FoundNpu::FindSoftware(const Hardware& hardware) const {
  if (!npu.unsupported.empty()) return {};
  std::vector<Software> all = target->FindSoftware();
  std::erase_if(all, [&](const Software& each) {
    return hardware.system == Hardware::System::kWsl && each.role == Software::Role::kRuntime;
  });
  return all;
}

StatusOr<Devices> FindDevices() {
  ABSL_ASSIGN_OR_RETURN(Hardware hardware, ThisMachine());
  Devices devices{std::move(hardware)};
  for (const Target* target : AllTargets()) {
    std::optional<HostNpu> npu = target->FindNpu(devices.hardware);
    if (!npu) continue;
    if (devices.hardware.system == Hardware::System::kWsl)
      npu->obstacle = "WSL has no access to it; run the bundle with npuc for Windows";
    devices.npus.push_back({target, *std::move(npu)});
  }
  return devices;
}

std::string DefaultFlagsOf(const HostNpu& npu, const Target& target) {
  std::string flags = StrCat(kTarget.flag, " ", target.info().name);
  for (const auto& [flag, value] : npu.flags) absl::StrAppend(&flags, " ", flag, " ", value);
  return flags;
}

std::string ToJson(const Devices& devices) {
  const Hardware& hardware = devices.hardware;
  Json json = {{"format_version", 1},
               {"system", Name(hardware.system)},
               {"release", hardware.release},
               {"processor", hardware.processor},
               {"devices", Json::array()}};
  for (const FoundNpu& found : devices.npus) {
    const auto& [target, npu] = found;
    const bool is_supported = npu.unsupported.empty();
    Json entry = {{"vendor", target->info().alias},
                  {"chip", npu.chip},
                  {"target", target->info().name},
                  {"id", TextOrNull(npu.device.id)},
                  {"driver", TextOrNull(npu.device.driver)},
                  {"supported", is_supported},
                  {"flags", is_supported ? Json(DefaultFlagsOf(npu, *target)) : Json()},
                  {"problem", TextOrNull(is_supported ? npu.obstacle : npu.unsupported)},
                  {"software", Json::array()}};
    for (const Software& each : found.FindSoftware(hardware)) {
      entry["software"].push_back({{"role", each.role_name()},
                                   {"name", each.name},
                                   {"installed", !each.path.empty()},
                                   {"path", TextOrNull(PathText(each.path))},
                                   {"version", TextOrNull(each.version)},
                                   {"install", each.remedy}});
    }
    json["devices"].push_back(std::move(entry));
  }
  return DumpJson(json);
}

StatusOr<std::string> ChooseTarget(OptionValues& values) {
  if (values.Has(kTarget)) return "";
  ABSL_ASSIGN_OR_RETURN(const Devices devices, FindDevices());
  if (devices.npus.empty()) return "";
  const auto supported = std::ranges::find_if(
      devices.npus, [](const FoundNpu& each) { return each.npu.unsupported.empty(); });
  FoundNpu found = supported == devices.npus.end() ? devices.npus.front() : *supported;
  const TargetInfo& fallback = AllTargets().front()->info();
  if (!found.npu.unsupported.empty()) {
    return StrCat("the bundle is for ", fallback.laptops, ", and not for this machine's NPU (",
                  found.Title(), "): ", found.npu.unsupported);
  }
  if (const auto flag = FindFlagOf(fallback, values); flag && &found.target->info() != &fallback) {
    return StrCat("the bundle is for ", fallback.laptops, ", since ", *flag,
                  " was given; for this machine's NPU (", found.Title(), "), add ", kTarget.flag,
                  " ", found.target->info().name);
  }
  std::erase_if(found.npu.flags,
                [&](const auto& each) { return values.Has({.flag = each.first}); });
  values.Add(kTarget.flag, std::string(found.target->info().name));
  for (const auto& [flag, value] : found.npu.flags) values.Add(flag, value);
  return StrCat("for this machine's NPU (", found.Title(), "), npuc chose ",
                DefaultFlagsOf(found.npu, *found.target));
}

StatusOr<DeviceChoice> ChooseDevice(const Devices& devices, RunsOn device, const Manifest& manifest,
                                    const Artifact& artifact, const OptionValues& values) {
  DeviceChoice choice;
  if (device == RunsOn::kNpu) {
    ABSL_ASSIGN_OR_RETURN(const Target* target, FindTarget(manifest.target));
    const TargetInfo& info = target->info();
    if (info.maker.empty()) return BadInput("the bundle is for ", info.laptops, ", not for an NPU");
    const auto found = std::ranges::find(devices.npus, target, &FoundNpu::target);
    if (found == devices.npus.end()) {
      return SystemFailure("the bundle is for ", info.laptops, ", and this machine has ",
                           devices.npus.empty() ? "no NPU" : devices.npus.front().Title());
    }
    choice = {StrCat("the NPU (", found->Title(), ")"), found->npu.device};
    for (const std::string& reason : {found->npu.unsupported, found->npu.obstacle}) {
      if (!reason.empty()) return SystemFailure(choice.where, " cannot be used: ", reason);
    }
  }
  ABSL_ASSIGN_OR_RETURN(choice.runtime, artifact.FindRuntime(device, devices.hardware, values));
  if (device == RunsOn::kSimulator) choice.where = choice.runtime.simulator + ", not an NPU";
  return choice;
}

StatusOr<RunDevice> LoadOnDevice(std::optional<RunsOn> wanted, const Manifest& manifest,
                                 const Artifact& artifact,
                                 const std::function<void(std::string_view)>& log,
                                 absl::FunctionRef<Status(const VendorRuntime&)> load) {
  if (wanted == RunsOn::kCpu) return RunDevice();
  ABSL_ASSIGN_OR_RETURN(const Devices devices, FindDevices());
  const RunsOn kind = wanted.value_or(RunsOn::kNpu);
  const StatusOr<DeviceChoice> choice = ChooseDevice(devices, kind, manifest, artifact);
  if (choice.ok() && log) log(StrCat("loading the bundle with ", choice->runtime.software.name));
  Status loaded = choice.ok()
                      ? Within(load(choice->runtime), "the runtime does not load the bundle")
                      : choice.status();
  if (loaded.ok()) return RunDevice{kind, choice->where};
  if (wanted) return loaded;
  return RunDevice{.description = StrCat("the CPU, since ", loaded.message()),
                   .is_obvious = devices.npus.empty()};
}

RunsOn RunsOnNamed(std::string_view name) {
  return static_cast<RunsOn>(std::ranges::find(kRunsOnNames, name) - kRunsOnNames.begin());
}

}  // namespace npuc

#include "api/devices.h"
#include "cli/commands.h"
#include "cli/terminal.h"

namespace npuc::cli {
namespace {

void AddNpu(const FoundNpu& found, const Hardware& hardware, Page& page) {
  const auto& [target, npu] = found;
  page.AddHeading(found.Title());
  if (!npu.device.id.empty()) page.AddField("id", npu.device.id);
  if (!npu.device.driver.empty()) page.AddField("driver", npu.device.driver);
  if (!npu.unsupported.empty()) {
    page.AddField("problem", npu.unsupported, Page::Style::kWarning);
    return;
  }
  page.AddField("compile", DefaultFlagsOf(npu, *target));
  for (const Software& each : found.FindSoftware(hardware)) {
    const Status installed = each.Require();
    page.AddField(each.role_name(), installed.ok() ? each.ToString() : installed.message(),
                  installed.ok() ? Page::Style::kPlain : Page::Style::kWarning);
  }
  if (!npu.obstacle.empty()) page.AddField("problem", npu.obstacle, Page::Style::kWarning);
}

}  // namespace

Status Run(const DevicesArguments& arguments) {
  ABSL_ASSIGN_OR_RETURN(const Devices devices, FindDevices());
  if (arguments.json) return PrintJson(ToJson(devices));
  Page page;
  page.AddField("system", Describe(devices.hardware));
  for (const FoundNpu& found : devices.npus) AddNpu(found, devices.hardware, page);
  if (devices.npus.empty()) {
    page.Add(StrCat("no NPU was found, so compile is for --target ", AllTargetInfos().front()->name,
                    " by default, and run uses the CPU"));
  }
  return PrintResult(page);
}

}  // namespace npuc::cli

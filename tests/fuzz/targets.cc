#include "tests/fuzz/targets.h"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "api/compile.h"
#include "api/diff.h"
#include "frontends/chat/jinja/parser.h"
#include "frontends/chat/jinja/portable.h"
#include "manifests/genai_config.h"
#include "support/paths.h"
#include "targets/registry.h"
#include "validate/reports/expectations.h"

namespace npuc::fuzz {
namespace {

std::vector<Target>& AllFuzzTargets() {
  static std::vector<Target> targets;
  return targets;
}

// The input's size picks the compiler's target and options, and whether the weights are written.
Status CompileIn(const fs::path& folder, const char* file, size_t choice) {
  const std::string_view target = AllTargets()[choice % AllTargets().size()]->info().name;
  CompileOptions options{.input = folder / file,
                         .output = folder / "out",
                         .build = {.target = std::string(target),
                                   .strategy = {.name = choice / 7 % 2 == 1 ? "npu" : ""},
                                   .quantization = {.requantize = choice % 4 == 2},
                                   .max_seq_len = 8},
                         .dry_run = true,
                         .threads = 1,
                         .verify_each = true};
  ABSL_ASSIGN_OR_RETURN(const CompileResult planned, Compile(options));
  options.dry_run = false;
  return planned.bytes < kMiB && choice % 5 == 0 ? Compile(options).status() : OkStatus();
}

Status Onnx(std::string_view input, const fs::path& folder) {
  ABSL_RETURN_IF_ERROR(Put(folder / "model.onnx", input));
  ABSL_RETURN_IF_ERROR(Put(folder / "model.onnx.data", "", kMiB));
  return CompileIn(folder, "model.onnx", input.size());
}

Status Gguf(std::string_view input, const fs::path& folder) {
  ABSL_RETURN_IF_ERROR(Put(folder / "model.gguf", input, kMiB));
  return CompileIn(folder, "model.gguf", input.size());
}

Status Checkpoint(std::string_view input, const fs::path& folder) {
  const auto [config, header] = Parts(input);
  std::array<uint64_t, 1> size = {header.size()};
  ABSL_RETURN_IF_ERROR(Put(folder / "config.json", config));
  ABSL_RETURN_IF_ERROR(
      Put(folder / "model.safetensors", StrCat(AsText(WritableBytes(size)), header), kMiB));
  return CompileIn(folder, "model.safetensors", input.size());
}

Status StrategyText(std::string_view input, const fs::path& folder) {
  ABSL_RETURN_IF_ERROR(Put(folder / "own.yaml", input));
  return LoadStrategy({.name = PathText(folder / "own.yaml")}, "").status();
}

Status Documents(std::string_view input, const fs::path& folder) {
  const fs::path path = folder / "document.json";
  ABSL_RETURN_IF_ERROR(Put(path, input));
  IsIntactManifest(std::string(input));
  if (const auto manifest = ParseManifest(input); manifest.ok()) ToJson(*manifest);
  RewriteGenaiConfig(input, Graph(), {}, {"model.onnx", 8}).IgnoreError();
  const Report report = LoadReport(path).value_or(Report());
  ToJson(report);
  Diff(path, path).IgnoreError();
  Expectations::Load(path)
      .value_or(Expectations::MetBy(report, 0, {}))
      .Check(report, 0, Validation());
  return OkStatus();
}

// What npuc prints must parse again.
Status ChatTemplate(std::string_view input, const fs::path& /*folder*/) {
  ABSL_ASSIGN_OR_RETURN(const jinja::PortableTemplate portable, jinja::MakePortable({input}));
  jinja::Faults faults;
  const Status status = jinja::Parse(portable.text, faults).status();
  return status.ok() || portable.faults.empty() || absl::StrContains(status.message(), " than ")
             ? OkStatus()
             : Bug(status.message());
}

const Registered kTargets({{"template", ChatTemplate},
                           {"onnx", Onnx},
                           {"gguf", Gguf},
                           {"checkpoint", Checkpoint},
                           {"strategy", StrategyText},
                           {"documents", Documents}});

}  // namespace

Registered::Registered(std::initializer_list<Target> targets) {
  AllFuzzTargets().insert(AllFuzzTargets().end(), targets);
}

std::pair<std::string_view, std::string_view> Parts(std::string_view input) {
  return absl::StrSplit(input, absl::MaxSplits(kSeparator, 1));
}

Status Put(const fs::path& path, std::string_view bytes, uint64_t zeros) {
  ABSL_ASSIGN_OR_RETURN(const auto file, File::Create(path, 0));
  ABSL_RETURN_IF_ERROR(file->WriteAt(0, AsBytes(bytes)));
  fs::resize_file(path, bytes.size() + zeros);
  return OkStatus();
}

const Target* FindTarget(std::string_view name) {
  const auto found = std::ranges::find(AllFuzzTargets(), name, &Target::name);
  return found == AllFuzzTargets().end() ? nullptr : &*found;
}

Status Try(const Target& target, std::string_view input) {
  ABSL_ASSIGN_OR_RETURN(const auto folder, TempFolder::Create());
  const Status status = target.run(input, folder->path());
  return absl::IsInvalidArgument(status) || absl::IsFailedPrecondition(status) ? OkStatus()
                                                                               : status;
}

}  // namespace npuc::fuzz

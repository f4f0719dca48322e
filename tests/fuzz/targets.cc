#include "tests/fuzz/targets.h"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "api/compile.h"
#include "api/diff.h"
#include "ir/mil/reader.h"
#include "manifests/genai_config.h"
#include "manifests/txn_format.h"
#include "manifests/txn_library.h"
#include "manifests/weight_header.h"
#include "partitioner/kernel_catalog.h"
#include "runtime/ops/weight_file.h"
#include "runtime/validate/coreml/to_onnx.h"
#include "runtime/validate/expectations.h"

namespace npuc::fuzz {
namespace {

using Pair = std::pair<std::string_view, std::string_view>;

Pair Parts(std::string_view input) { return absl::StrSplit(input, absl::MaxSplits(kSeparator, 1)); }

// With `zeros` behind the bytes, a header alone makes a whole model.
Status Put(const fs::path& path, std::string_view bytes, uint64_t zeros = 0) {
  NPUC_ASSIGN(const auto file, File::Create(path, 0));
  NPUC_TRY(file->WriteAt(0, AsBytes(bytes)));
  fs::resize_file(path, bytes.size() + zeros);
  return OkStatus();
}

// The input's size picks the target, and whether the weights are written too.
Status CompileIn(const fs::path& folder, const char* file, size_t choice) {
  constexpr std::string_view kTargets[] = {kRyzenAiTarget, kRyzenAiTarget, kOnnxTarget,
                                           kCoreMlTarget};
  CompileOptions options{.input = folder / file,
                         .output = folder / "out",
                         .build = {.target = std::string(kTargets[choice % 4]),
                                   .strategy = {.name = choice % 4 == 1 ? "npu" : "hybrid"},
                                   .requantize = choice % 4 == 2,
                                   .max_seq_len = 8},
                         .dry_run = true,
                         .threads = 1,
                         .verify_each = true};
  NPUC_ASSIGN(const CompileResult planned, Compile(options));
  options.dry_run = false;
  return planned.bytes < kMiB && choice % 5 == 0 ? Compile(options).status() : OkStatus();
}

Status Onnx(std::string_view input, const fs::path& folder) {
  NPUC_TRY(Put(folder / "model.onnx", input));
  NPUC_TRY(Put(folder / "model.onnx.data", "", kMiB));
  return CompileIn(folder, "model.onnx", input.size());
}

Status Gguf(std::string_view input, const fs::path& folder) {
  NPUC_TRY(Put(folder / "model.gguf", input, kMiB));
  return CompileIn(folder, "model.gguf", input.size());
}

Status Checkpoint(std::string_view input, const fs::path& folder) {
  const auto [config, header] = Parts(input);
  std::array<uint64_t, 1> size = {header.size()};
  NPUC_TRY(Put(folder / "config.json", config));
  NPUC_TRY(Put(folder / "model.safetensors", StrCat(AsText(WritableBytes(size)), header), kMiB));
  return CompileIn(folder, "model.safetensors", input.size());
}

Status CoreMl(std::string_view input, const fs::path& folder) {
  const auto [program, blobs] = Parts(input);
  NPUC_TRY(Put(folder / "weight.bin", blobs, kMiB));
  NPUC_ASSIGN(const auto file, File::Open(folder / "weight.bin"));
  NPUC_ASSIGN(const Model model, mil::Parse(program, file));
  coreml::ToOnnx(model);
  return OkStatus();
}

Status Library(std::string_view input, const fs::path& folder) {
  CheckTransaction(AsBytes(input)).IgnoreError();
  const std::array paths = {folder / "library"};
  NPUC_TRY(Put(paths[0], input));
  NPUC_ASSIGN(const TxnLibrary library, TxnLibrary::Open(paths));
  for (const auto& [key, bin] : library.bins()) {
    if (bin.read) NPUC_TRY(bin.read().status());
  }
  return library.Catalog(nullptr).status();
}

Status StrategyText(std::string_view input, const fs::path& folder) {
  NPUC_TRY(Put(folder / "own.yaml", input));
  return LoadStrategy({.name = folder / "own.yaml"}).status();
}

Status Documents(std::string_view input, const fs::path& folder) {
  const fs::path path = folder / "document.json";
  NPUC_TRY(Put(path, input));
  IsIntactManifest(std::string(input));
  if (const auto manifest = ParseManifest(input); manifest.ok()) ToJson(*manifest);
  RewriteGenaiConfig(input, Graph(), {"model.onnx", "model.pb.bin", 8}).IgnoreError();
  const Report report = LoadReport(path).value_or(Report());
  ToJson(report);
  Diff(path, path).IgnoreError();
  Expectations::Load(path).value_or(Expectations::MetBy(report, {})).Check(report, {});
  return OkStatus();
}

// The operator library has a reader of its own.
Status Header(std::string_view input, const fs::path& folder) {
  NPUC_TRY(Put(folder / "model.pb.bin", input));
  NPUC_TRY(Put(folder / "model.bin", "", kMiB));
  try {
    const auto file = ops::WeightFile::Open(folder / "model.pb.bin");
    file->TensorsOf(file->last_operator(), "MatMulNBits");
  } catch (const std::runtime_error& refusal) {
    ParseWeightHeader(std::string(input)).IgnoreError();
    return BadInput(refusal.what());
  }
  return ParseWeightHeader(std::string(input)).status();
}

constexpr Target kTargets[] = {
    {"onnx", Onnx},           {"gguf", Gguf},       {"checkpoint", Checkpoint},
    {"coreml", CoreMl},       {"library", Library}, {"strategy", StrategyText},
    {"documents", Documents}, {"header", Header},
};

}  // namespace

const Target* FindTarget(std::string_view name) {
  const Target* found = std::ranges::find(kTargets, name, &Target::name);
  return found == std::end(kTargets) ? nullptr : found;
}

Status Try(const Target& target, std::string_view input) {
  NPUC_ASSIGN(const auto folder, TempFolder::Create());
  const Status status = target.run(input, folder->path());
  return absl::IsInvalidArgument(status) || absl::IsFailedPrecondition(status) ? OkStatus()
                                                                               : status;
}

}  // namespace npuc::fuzz

#include "api/diff.h"

#include <algorithm>

#include "manifests/report.h"
#include "support/json.h"
#include "support/paths.h"
#include "support/text.h"
#include "targets/registry.h"
#include "weights/checksum.h"

namespace npuc {
namespace {

// A build's figures, in the order in which they are shown. Each has only its `first`.
using Figures = std::vector<Difference>;

void AddPasses(const Report& report, Figures& figures) {
  std::map<std::string, int> runs;
  for (const PassResult& pass : report.passes) {
    const std::string name =
        ++runs[pass.name] == 1 ? pass.name : StrCat(pass.name, ", run ", runs[pass.name]);
    if (pass.replaced > 0) figures.push_back({"passes", name, StrCat(pass.replaced)});
    for (const PassResult::Missed& missed : pass.missed) {
      figures.push_back(
          {"passes", StrCat(name, " missed: ", missed.reason), StrCat(missed.nodes.size())});
    }
  }
}

Figures FiguresOf(const Report& report) {
  Figures figures;
  AddPasses(report, figures);
  for (const auto& [type, count] : report.after)
    figures.push_back({"operators", type, StrCat(count)});
  figures.insert(
      figures.end(),
      {{"placement", "target", report.target},
       {"placement", "layers on the NPU",
        StrCat(report.offload.layers, " of ", report.offload.total_layers)},
       {"placement", "matmul weights on the NPU",
        StrCat(report.offload.matmul_weight_percent, "%")},
       {"placement", "attention on the NPU", Plural(report.offload.attention_layers, "layer")},
       {"placement", "partitions",
        StrCat(report.npu_partitions, " NPU, ", report.cpu_partitions, " CPU")}});
  if (!report.generation.empty()) figures.push_back({"kernels", "generation", report.generation});
  for (const Report::CpuNode& node : report.cpu_nodes)
    figures.push_back({"placement", node.node, StrCat("CPU: ", node.reason)});
  for (const Report::Coverage& group : report.kernels) {
    figures.push_back(
        {"kernels", group.label, StrCat(group.matched, " of ", group.requested, " bins")});
  }
  const Memory& memory = report.memory;
  figures.insert(figures.end(), {{"memory", "npu_weight_bytes", StrCat(memory.npu_weight_bytes)},
                                 {"memory", "gpu_weight_bytes", StrCat(memory.gpu_weight_bytes)},
                                 {"memory", "cpu_weight_bytes", StrCat(memory.cpu_weight_bytes)},
                                 {"memory", "kv_cache_bytes", StrCat(memory.kv_cache_bytes)},
                                 {"memory", "max_seq_len", StrCat(report.max_seq_len)}});
  return figures;
}

// The tensor's type and a short checksum of its bytes. The bytes are read from the disk, since the
// manifest's checksums may be stale.
StatusOr<std::string> Describe(const Tensor& tensor) {
  ABSL_ASSIGN_OR_RETURN(const std::string checksum, Checksum(tensor));
  return StrCat(ToString(tensor.type()), " ",
                checksum.substr(0, std::string_view("xxh3:").size() + 12));
}

// What the user chose, without what the passes recorded of their work.
void AddOptions(const Manifest& manifest, Figures& figures) {
  Json options = {{"target", manifest.target}, {"strategy", manifest.strategy}};
  options.update(ToJson(manifest.options));
  options.update(manifest.sections.value(manifest.target, Json::object()));
  for (const char* key : {"changes", "positions", "rotary_rows"}) options.erase(key);
  const std::optional<CalibrationRecord>& calibration = manifest.options.calibration;
  options["calibration"] =
      !calibration ? ""
      : calibration->is_quick
          ? "quick"
          : StrCat("thorough, ",
                   calibration->sampled_tokens + calibration->own_tokens + calibration->text_tokens,
                   " tokens");
  if (!manifest.options.changes.skipped.empty())
    options["skipped passes"] = manifest.options.changes.skipped;
  for (const auto& [key, value] : options.items())
    figures.push_back(
        {"options", key, value.is_string() ? value.get<std::string>() : value.dump()});
}

Status AddContents(const fs::path& folder, Figures& figures) {
  ABSL_ASSIGN_OR_RETURN(const Manifest manifest, LoadManifest(folder));
  AddOptions(manifest, figures);
  for (const WrittenFile& listed : manifest.files) {
    if (listed.path == kReportFile) continue;
    ABSL_ASSIGN_OR_RETURN(const fs::path path, ResolveInside(folder, listed.path));
    ABSL_ASSIGN_OR_RETURN(const auto file, OpenModelFile(path));
    ABSL_ASSIGN_OR_RETURN(
        std::string content,
        Describe(Tensor::FromFile(DType::kUint8, {static_cast<int64_t>(file->size())}, file, 0)));
    figures.push_back({"files", listed.path, std::move(content)});
  }
  ABSL_ASSIGN_OR_RETURN(const auto artifact, OpenArtifact(folder, manifest));
  for (const auto& [name, tensor] : artifact->Constants()) {
    ABSL_ASSIGN_OR_RETURN(std::string content, Describe(tensor));
    figures.push_back({"weights", name, std::move(content)});
  }
  return OkStatus();
}

std::vector<Difference> Compare(const Figures& first, const Figures& second) {
  std::vector<Difference> all = first;
  // Several graphs of a bundle may have a node of one name. Such figures pair up in order.
  std::multimap<std::pair<std::string, std::string>, size_t> unpaired;
  for (size_t i = 0; i < all.size(); ++i)
    unpaired.emplace(std::pair(all[i].section, all[i].name), i);
  for (const Difference& figure : second) {
    const auto [place, end] = unpaired.equal_range({figure.section, figure.name});
    if (place == end) {
      all.push_back({figure.section, figure.name, "", figure.first});
    } else {
      all[unpaired.extract(place).mapped()].second = figure.first;
    }
  }
  std::erase_if(all, [](const Difference& each) { return each.first == each.second; });
  constexpr std::string_view kOrder =
      "options passes operators placement kernels memory files weights";
  std::ranges::stable_sort(all, {},
                           [&](const Difference& each) { return kOrder.find(each.section); });
  return all;
}

}  // namespace

StatusOr<std::vector<Difference>> Diff(const fs::path& first, const fs::path& second) {
  std::vector<Figures> figures;
  for (const fs::path& path : {first, second}) {
    ABSL_ASSIGN_OR_RETURN(const Report report, LoadReport(path));
    figures.push_back(FiguresOf(report));
    if (IsBundle(first) && IsBundle(second))
      ABSL_RETURN_IF_ERROR(AddContents(path, figures.back()));
  }
  return Compare(figures[0], figures[1]);
}

std::string ToJson(std::span<const Difference> differences) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json list = Json::array();
  for (const Difference& each : differences) {
    list.push_back({{"section", each.section},
                    {"name", each.name},
                    {"a", or_null(each.first)},
                    {"b", or_null(each.second)}});
  }
  return DumpJson({{"format_version", 1}, {"same", differences.empty()}, {"differences", list}});
}

}  // namespace npuc

#include "api/diff.h"

#include <algorithm>
#include <set>

#include "manifests/report.h"
#include "runtime/validate/bundle.h"
#include "runtime/validate/coreml/packages.h"
#include "support/json.h"
#include "support/paths.h"
#include "support/text.h"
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

// Of the bytes as they are on the disk, whatever the manifest says.
StatusOr<std::string> Describe(const Tensor& tensor) {
  NPUC_ASSIGN(const std::string checksum, Checksum(tensor));
  return StrCat(ToString(tensor.type()), " ",
                checksum.substr(0, std::string_view("xxh3:").size() + 12));
}

Status AddWeights(const fs::path& folder, const Manifest& manifest, Figures& figures) {
  NPUC_ASSIGN(const Bundle bundle, Bundle::Load(folder, manifest));
  std::set<const Value*> seen;
  for (const Node* node : bundle.model.graph->nodes()) {
    for (int slot = 0; slot < std::ssize(node->inputs()); ++slot) {
      const std::optional<Tensor> weights = bundle.Stored(*node, slot);
      if (!weights || weights->element_count() == 0 || !seen.insert(node->input(slot)).second)
        continue;
      NPUC_ASSIGN(std::string content, Describe(*weights));
      figures.push_back({"weights", node->input(slot)->name(), std::move(content)});
    }
  }
  return OkStatus();
}

Status AddWeightsOfPackages(const fs::path& folder, const Manifest& manifest, Figures& figures) {
  NPUC_ASSIGN(const auto packages, coreml::Packages::Load(folder, manifest));
  std::set<std::string> seen;
  for (const Model& program : packages.programs) {
    for (const Value* constant : program.graph->initializers()) {
      if (!seen.insert(constant->name()).second) continue;
      NPUC_ASSIGN(std::string content, Describe(*constant->initializer()));
      figures.push_back({"weights", constant->name(), std::move(content)});
    }
  }
  return OkStatus();
}

Status AddContents(const fs::path& folder, Figures& figures) {
  NPUC_ASSIGN(const Manifest manifest, LoadManifest(folder));
  for (const WrittenFile& listed : manifest.files) {
    if (listed.path == kReportFile) continue;
    NPUC_ASSIGN(const fs::path path, ResolveInside(folder, listed.path));
    NPUC_ASSIGN(const auto file, OpenModelFile(path));
    NPUC_ASSIGN(
        std::string content,
        Describe(Tensor::FromFile(DType::kUint8, {static_cast<int64_t>(file->size())}, file, 0)));
    figures.push_back({"files", listed.path, std::move(content)});
  }
  return manifest.target == kCoreMlTarget ? AddWeightsOfPackages(folder, manifest, figures)
                                          : AddWeights(folder, manifest, figures);
}

std::vector<Difference> Compare(const Figures& first, const Figures& second) {
  std::vector<Difference> all = first;
  std::map<std::pair<std::string, std::string>, size_t> place_of;
  for (size_t i = 0; i < all.size(); ++i) place_of[{all[i].section, all[i].name}] = i;
  for (const Difference& figure : second) {
    const auto [place, is_new] = place_of.try_emplace({figure.section, figure.name}, all.size());
    if (is_new) all.push_back({figure.section, figure.name});
    all[place->second].second = figure.first;
  }
  std::erase_if(all, [](const Difference& each) { return each.first == each.second; });
  constexpr std::string_view kOrder = "passes operators placement kernels memory files weights";
  std::ranges::stable_sort(all, {},
                           [&](const Difference& each) { return kOrder.find(each.section); });
  return all;
}

}  // namespace

StatusOr<std::vector<Difference>> Diff(const fs::path& first, const fs::path& second) {
  std::vector<Figures> figures;
  for (const fs::path& path : {first, second}) {
    NPUC_ASSIGN(const Report report, LoadReport(path));
    figures.push_back(FiguresOf(report));
    if (IsBundle(first) && IsBundle(second)) NPUC_TRY(AddContents(path, figures.back()));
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

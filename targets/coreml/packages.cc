#include "targets/coreml/packages.h"

#include "support/paths.h"
#include "support/text.h"
#include "targets/coreml/checks/interfaces.h"
#include "targets/coreml/mil/compressed.h"
#include "targets/coreml/mil/ops.h"
#include "targets/coreml/mil/reader.h"
#include "targets/coreml/npy_file.h"
#include "targets/coreml/options.h"
#include "targets/coreml/package_files.h"
#include "targets/coreml/weights/palettes.h"
#include "targets/coreml/weights/row_scales.h"
#include "weights/formats/dequantize.h"
#include "weights/views/bit_fields.h"
#include "weights/views/cast.h"

namespace npuc::coreml {
namespace {

constexpr uint64_t kLargestProgram = 256 * kMiB;

Status AddStep(mil::Program program, bool is_last, Packages& packages) {
  if (packages.programs.empty() && !program[0].graph().inputs().empty())
    packages.width = program[0].graph().inputs()[0]->type.dim(1).size();
  ABSL_RETURN_IF_ERROR(CheckStepInterface(program, packages, is_last));
  packages.programs.push_back(std::move(program[0].shapes[0]));
  return OkStatus();
}

Status AddLookup(mil::Program program, Packages& packages) {
  const Graph& graph = program[0].graph();
  if (!graph.outputs().empty()) packages.width = graph.outputs()[0]->type.dim(2).size();
  ABSL_RETURN_IF_ERROR(CheckLookupInterface(program, packages));
  std::vector<Tensor> tables;
  std::vector<Tensor> values;
  std::vector<Tensor> scales;
  int64_t rows = 0;
  for (const Node* node : graph.nodes()) {
    if (node->op_type != "gather") continue;
    const std::optional<Tensor> table = ElementsOf(*node->input(0));
    if (!table || table->dims() != Ints{table->dims()[0], packages.width})
      return BadInput(Describe(*node), " does not read a table of embeddings");
    tables.push_back(*table);
    if (const auto parts = mil::Compressed::Of(*node->input(0));
        parts.data->type.dtype == DType::kInt8 && parts.scales) {
      values.push_back(*parts.data->constant());
      scales.push_back(*parts.scales->constant());
    }
    rows += table->dims()[0];
  }
  if (tables.empty()) return BadInput("it looks nothing up");
  packages.embeddings = Tensor::Concat({rows, packages.width}, tables);
  if (values.size() == tables.size())
    packages.int8_embeddings = {Tensor::Concat({rows, packages.width}, values),
                                Tensor::Concat({rows, 1}, scales)};
  packages.lookups = std::move(program[0].shapes);
  return OkStatus();
}

Status AddStateful(mil::Program program, bool is_last, Packages& packages) {
  if (packages.lookups.empty()) return AddLookup(std::move(program), packages);
  ABSL_RETURN_IF_ERROR(is_last ? CheckHeadInterface(program, packages)
                               : CheckChunkInterface(program, packages));
  packages.programs.push_back(std::move(program[0].shapes[0]));
  if (!is_last) packages.prefills.push_back(std::move(program[1].shapes[0]));
  return OkStatus();
}

}  // namespace

StatusOr<mil::Program> LoadProgram(const fs::path& folder, const std::string& package) {
  ABSL_ASSIGN_OR_RETURN(const fs::path program,
                        ResolveInside(folder, StrCat(package, kProgramFile)));
  ABSL_ASSIGN_OR_RETURN(const fs::path weights, ResolveInside(folder, StrCat(package, kBlobFile)));
  ABSL_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(program, kLargestProgram));
  ABSL_ASSIGN_OR_RETURN(const auto blobs, OpenModelFile(weights));
  return Within(mil::Parse(bytes, blobs), PathText(program));
}

StatusOr<Packages> Packages::Load(const fs::path& folder, const Manifest& manifest) {
  Packages packages{.cache_length = manifest.options.max_seq_len};
  ABSL_RETURN_IF_ERROR(ReadManifestKeys([&] {
    const Json& options = manifest.options.of_target;
    packages.palette_bits = options.value(kPaletteBitsKey, 0);
    packages.prefill_length = options.value(kPrefillLengthKey, int64_t{0});
    packages.vocabulary = options.value(kVocabularyKey, int64_t{0});
  }));
  if (manifest.partitions.size() < (packages.is_stateful() ? 3 : 1))
    return BadInput(kManifestFile, " lists too few packages");
  for (const Manifest::Partition& partition : manifest.partitions) {
    ABSL_ASSIGN_OR_RETURN(mil::Program program, LoadProgram(folder, partition.file));
    const auto add = packages.is_stateful() ? AddStateful : AddStep;
    ABSL_RETURN_IF_ERROR(
        Within(add(std::move(program), &partition == &manifest.partitions.back(), packages),
               partition.file));
  }
  const std::string table = EmbeddingFileName(manifest.options.model_name);
  if (!manifest.Lists(table)) return packages;
  ABSL_ASSIGN_OR_RETURN(const fs::path path, ResolveInside(folder, table));
  ABSL_ASSIGN_OR_RETURN(packages.embeddings, OpenNpyFile(path, packages.width));
  return packages;
}

CheckResult Packages::Summary() const {
  size_t operators = 0;
  for (const auto* functions : {&programs, &prefills}) {
    for (const Model& function : *functions) operators += function.graph->nodes().size();
  }
  return {"program", StrCat(Plural(programs.size(), "package"),
                            is_stateful() ? " and the embedding's, " : ", ",
                            Plural(operators, "operator"), "; types, blobs and interface agree")};
}

std::optional<Tensor> ElementsOf(const Value& value) {
  const auto [data, palettes, scales, offsets] = mil::Compressed::Of(value);
  std::optional<Tensor> elements = data->constant();
  if (!elements) return std::nullopt;
  if (palettes) elements = Depalettized({*elements, *palettes->constant()});
  if (!scales) return elements;
  const Tensor factors = *scales->constant();
  if (elements->dtype() == DType::kFloat16) return RowsTimes(*elements, factors);
  return CastFinite(
      DequantizedTiles(offsets ? Unpacked(*elements) : *elements, factors,
                       offsets ? std::optional(Unpacked(*offsets->constant())) : std::nullopt,
                       elements->dims()[0] / factors.dims()[0],
                       elements->dims()[1] / factors.dims()[1]),
      DType::kFloat16);
}

}  // namespace npuc::coreml

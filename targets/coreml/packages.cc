#include "targets/coreml/packages.h"

#include <algorithm>

#include "support/paths.h"
#include "support/text.h"
#include "targets/coreml/mil/decode_step.h"
#include "targets/coreml/mil/ops.h"
#include "targets/coreml/mil/reader.h"
#include "targets/coreml/npy_file.h"
#include "targets/coreml/options.h"
#include "targets/coreml/package_files.h"
#include "targets/coreml/weights/palettes.h"
#include "weights/bit_fields.h"
#include "weights/cast.h"
#include "weights/dequantize.h"

namespace npuc::coreml {
namespace {

constexpr uint64_t kLargestProgram = 256 * kMiB;

using Interface = std::map<std::string, Type>;

Interface InterfaceOf(const std::vector<Value*>& values) {
  Interface interface;
  for (const Value* value : values) interface[value->name()] = value->type;
  return interface;
}

Status CheckInterface(const Graph& graph, int64_t length, bool has_logits) {
  Interface inputs = InterfaceOf(graph.inputs());
  Interface outputs = InterfaceOf(graph.outputs());
  const auto halves = [](const Ints& dims) { return mil::TypeOf(DType::kFloat16, dims); };
  const Type rows = halves({1, inputs[mil::kEmbeddings].dim(1).size(), 1, 1});
  const Type cache = halves({1, inputs[mil::kCaches[0]].dim(1).size(), 1, length});
  const Interface wanted_inputs = {{mil::kEmbeddings, rows},
                                   {mil::kPosition, mil::TypeOf(DType::kInt32, {1})},
                                   {mil::kCaches[0], cache},
                                   {mil::kCaches[1], cache},
                                   {mil::kPaddingMask, halves({1, length})},
                                   {mil::kUpdateMask, halves({1, length})}};
  Interface wanted_outputs = {
      {mil::kHiddenStates, rows}, {mil::kNewCaches[0], cache}, {mil::kNewCaches[1], cache}};
  if (has_logits)
    wanted_outputs[mil::kLogits] = halves({1, 1, outputs[mil::kLogits].dim(2).size()});
  if (inputs == wanted_inputs && outputs == wanted_outputs) return OkStatus();
  return BadInput("its inputs and outputs are not those of a decode step with a cache of ", length);
}

StatusOr<Model> LoadProgram(const fs::path& folder, const std::string& package) {
  ABSL_ASSIGN_OR_RETURN(const fs::path program,
                        ResolveInside(folder, StrCat(package, kProgramFile)));
  ABSL_ASSIGN_OR_RETURN(const fs::path weights, ResolveInside(folder, StrCat(package, kBlobFile)));
  ABSL_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(program, kLargestProgram));
  ABSL_ASSIGN_OR_RETURN(const auto blobs, OpenModelFile(weights));
  return Within(mil::Parse(bytes, blobs), PathText(program));
}

const Type& TypeOfInput(const Model& program, std::string_view name) {
  return (*std::ranges::find(program.graph->inputs(), name, &Value::name))->type;
}

}  // namespace

StatusOr<Packages> Packages::Load(const fs::path& folder, const Manifest& manifest) {
  if (manifest.partitions.empty()) return BadInput(kManifestFile, " lists no package");
  Packages packages;
  ABSL_RETURN_IF_ERROR(ReadManifestKeys(
      [&] { packages.palette_bits = manifest.options.of_target.value(kPaletteBitsKey, 0); }));
  for (const Manifest::Partition& partition : manifest.partitions) {
    ABSL_ASSIGN_OR_RETURN(packages.programs.emplace_back(), LoadProgram(folder, partition.file));
    ABSL_RETURN_IF_ERROR(
        Within(CheckInterface(*packages.programs.back().graph, manifest.options.max_seq_len,
                              &partition == &manifest.partitions.back()),
               partition.file));
  }
  const std::string table = EmbeddingFileName(manifest.options.model_name);
  if (!manifest.Lists(table)) return packages;
  ABSL_ASSIGN_OR_RETURN(const fs::path path, ResolveInside(folder, table));
  ABSL_ASSIGN_OR_RETURN(packages.embeddings, OpenNpyFile(path, packages.width()));
  return packages;
}

int64_t Packages::width() const { return TypeOfInput(programs[0], mil::kEmbeddings).dim(1).size(); }

int64_t Packages::cache_length() const {
  return TypeOfInput(programs[0], mil::kPaddingMask).dim(1).size();
}

CheckResult Packages::Summary() const {
  size_t operators = 0;
  for (const Model& program : programs) operators += program.graph->nodes().size();
  return {"program", StrCat(Plural(programs.size(), "package"), ", ", Plural(operators, "operator"),
                            "; types, blobs and interface agree")};
}

std::optional<Tensor> ElementsOf(const Value& value) {
  const Node* decoder = value.producer();
  if (!decoder || !mil::IsConstexpr(*decoder)) return value.constant();
  const Tensor data = *decoder->input(0)->constant();
  const Tensor second = *decoder->input(1)->constant();
  if (decoder->Is(mil::kLutToDense)) return Depalettized({data, second});
  return CastFinite(
      DequantizedTiles(Unpacked(data), second, Unpacked(*decoder->input(2)->constant()),
                       data.dims()[0] / second.dims()[0], data.dims()[1] / second.dims()[1]),
      DType::kFloat16);
}

}  // namespace npuc::coreml

// linear(x, w, b)  ->  linear(x, constexpr_lut_to_dense(indices, palettes) [* scales], b)
#include "targets/coreml/mil/builder.h"
#include "targets/coreml/neural_engine.h"
#include "targets/coreml/passes/passes.h"
#include "targets/coreml/weights/palettes.h"
#include "targets/coreml/weights/row_scales.h"
#include "weights/views/stored_format.h"

namespace npuc::coreml {
namespace {

// Groups must all have the same size, so the result may be larger than `wanted`.
int64_t GroupRows(int64_t rows, int64_t wanted) {
  if (wanted == 0 || wanted > rows) return rows;
  while (rows % wanted != 0) ++wanted;
  return wanted;
}

bool PalettizeWeights(Node& linear, PassContext& context) {
  const NeuralEngine& engine = EngineOf(context.device());
  const int bits =
      context.layers().IsHead(linear.origin.layer) ? engine.head_bits : engine.palette_bits;
  const int64_t wanted = engine.palette_group;
  Value& weights = *linear.input(1);
  if (!weights.initializer() || bits == 0) return false;
  const Tensor matrix = *weights.initializer();
  const int64_t rows = matrix.dims()[0];
  const int64_t group = GroupRows(rows, wanted);
  if (wanted > 0 && group != wanted && !context.contract().has_int8_blocks())
    context.Warn(
        StrCat("a matrix of ", rows, " channels has a palette for each ", group, ", not ", wanted));

  // A palette of 256 entries has room for channels of all sizes, but for an embedding's precision.
  const bool scales_channels = bits < 8 || context.contract().has_int8_blocks();
  const std::optional<Tensor> scales =
      scales_channels ? std::optional(RowScalesOf(matrix)) : std::nullopt;
  const auto [palettes, error] =
      Palettize(scales ? RowsOver(matrix, *scales) : matrix, bits, group);
  context.RecordQuantized({weights.name(), linear.name, StoredFormat(matrix), matrix.dims()[1],
                           rows, error, /*is_int8=*/bits == 8 && engine.palette_bits != 8});
  mil::Builder builder(&linear);
  builder.SetPlace(weights.name(),
                   {linear.origin.layer, context.pass_name(), linear.origin.source_nodes});
  Value* dense = builder.Add(mil::kLutToDense.type, {builder.Constant("indices", palettes.indices),
                                                     builder.Constant("lut", palettes.entries)});
  if (scales)
    dense = builder.Add(mil::kShiftScale.type, {dense, builder.Constant("scales", *scales)});
  Graph::ReplaceUses(weights, *dense);
  context.Remark(
      StrCat("palettes of ", bits, " bits are lossy; report.json gives each matrix's error"));
  return true;
}

const Registered kPass(
    {.name = std::string(kMakePalettes),
     .summary = "For coreml: turns each matrix into indices and k-means palettes",
     .subpasses = {ForEach("", mil::kLinear, PalettizeWeights)},
     .stage = Stage::kFixed,
     .is_lossy = true});

}  // namespace
}  // namespace npuc::coreml

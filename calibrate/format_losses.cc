#include "calibrate/format_losses.h"

#include <cmath>

#include "calibrate/profile.h"
#include "passes/quantize/balance.h"
#include "passes/utils/matrices.h"
#include "passes/utils/tables.h"
#include "weights/formats/dequantize.h"
#include "weights/views/matrix_views.h"

namespace npuc {
namespace {

Tensor Rounded(const Tensor& matrix, BlockFormat format, std::span<const float> importance = {}) {
  return Dequantized(Quantize(matrix, format, DType::kFloat32, importance).matrix, 4, std::nullopt);
}

}  // namespace

StatusOr<Losses> MeasureLosses(const Source& source, Model& model,
                               std::span<const std::string> matmuls,
                               std::span<const BlockFormat> formats,
                               const SensitivityOptions& options) {
  const std::set<std::string_view> names(matmuls.begin(), matmuls.end());
  std::vector<const Node*> nodes;
  Variant table;
  for (const Node* node : model.graph->nodes()) {
    if (names.contains(node->name)) nodes.push_back(node);
    if (const std::optional<Tensor> rows = TokenTableOf(*node))
      table.emplace(node->name, Transposed(Rounded(Transposed(*rows), formats[0])));
  }
  Balance balance;
  Calibration thorough;
  if (options.calibrator) {
    CalibrationJob job{.format = formats[0]};
    for (const Node* node : nodes) job.matmuls.push_back({node});
    ABSL_ASSIGN_OR_RETURN(thorough, options.calibrator(model, job));
    balance.channel_scales = thorough.record.channel_scales;
  } else {
    ABSL_ASSIGN_OR_RETURN(const ActivationProfile profile,
                          MakeProfiler(source, options.context, options.threads)(model));
    ABSL_ASSIGN_OR_RETURN(balance, BalanceChannels(nodes, {nodes.begin(), nodes.end()}, profile));
  }
  ABSL_RETURN_IF_ERROR(FoldChannelScales(model, balance.channel_scales));

  std::vector<Variant> variants(formats.size());
  for (const Node* node : nodes) {
    for (size_t i = 0; i < formats.size(); ++i) {
      variants[i].emplace(node->name, Rounded(MatrixOf(*node)->floats, formats[i],
                                              balance.ImportanceOf(*node->input(0))));
    }
    const size_t index = variants.size() - formats.size();
    variants.push_back(
        {{node->name, options.calibrator
                          ? Dequantized(thorough.matrices[index].matrix, 4, std::nullopt)
                          : variants[0].at(node->name)}});
  }
  variants.push_back(std::move(table));
  ABSL_ASSIGN_OR_RETURN(const std::vector<double> measured,
                        MeasureVariants(source, model, variants, options));

  Losses losses{.table = measured.back()};
  // Larger blocks never lose less, whatever a few tokens say.
  for (size_t i = 0; i < formats.size(); ++i) {
    constexpr double kLeastGrowth = 1.1;
    losses.factors.push_back(
        i == 0 ? 1 : std::max(kLeastGrowth * losses.factors.back(), measured[i] / measured[0]));
  }
  for (size_t i = 0; i < nodes.size(); ++i)
    losses.matmuls[nodes[i]->name] = measured[formats.size() + i];
  return losses;
}

Losses GuessLosses(std::span<const std::string> matmuls, std::span<const BlockFormat> formats) {
  Losses losses{.table = 1};
  for (const std::string& name : matmuls) losses.matmuls[name] = 1;
  for (const BlockFormat& format : formats)
    losses.factors.push_back(
        std::cbrt(static_cast<double>(format.size) / static_cast<double>(formats[0].size)));
  return losses;
}

}  // namespace npuc

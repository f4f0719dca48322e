// What each choice of format would lose, for --max-size.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "calibrate/sensitivity.h"
#include "weights/quantize/quantize_blocks.h"

namespace npuc {

// KL divergences of rounding to 4 bits. Eight bits lose 1/250 of that, which counts as nothing.
struct Losses {
  // For each matmul alone, by its node's name, in the first of the formats.
  std::map<std::string, double> matmuls = {};
  double table = 0;
  // For each format, by how much it multiplies those.
  std::vector<double> factors = {};
};

// `model` is the source's decoder graph, and gets the channel scales of a calibration.
StatusOr<Losses> MeasureLosses(const Source& source, Model& model,
                               std::span<const std::string> matmuls,
                               std::span<const BlockFormat> formats,
                               const SensitivityOptions& options);

// Stands in where the model must not or cannot run: all matrices lose alike.
Losses GuessLosses(std::span<const std::string> matmuls, std::span<const BlockFormat> formats);

}  // namespace npuc

// What the quantize pass asks of calibration, and what a bundle records of the answer.
#pragma once

#include <map>

#include "ir/graph.h"
#include "weights/quantize/quantize.h"

namespace npuc {

// A factor for each channel of a tensor that only matmuls read, in sixteenths of an octave. The
// matrices' rows are multiplied by the factors, and the tensor's producer is divided by them.
using ChannelScales = std::vector<int8_t>;
// By the name of the tensor.
using ScalesByTensor = std::map<std::string, ChannelScales>;

// All that validation needs of a calibration. The manifest holds it.
struct CalibrationRecord {
  struct Matrix {
    // The checksum and the column error of its Fingerprint, with the channel scales folded in.
    std::string checksum;
    double error = 0;
  };

  // Whether each weight has the nearest value of its block, so that `matrices` is empty.
  bool is_quick = false;
  // The tokens that the model sampled, or that were seeded.
  int64_t sampled_tokens = 0;
  // The tokens of npuc's own text, and of the user's.
  int64_t own_tokens = 0;
  int64_t text_tokens = 0;
  // Empty without --calibration-text.
  std::string text_checksum = {};
  ScalesByTensor channel_scales = {};
  // By the name of the matmul, or by NameOfBank().
  std::map<std::string, Matrix> matrices = {};
};

// For the report, such as "calibrated on 64 tokens of npuc's text; channel scales for 120 inputs".
std::string Describe(const CalibrationRecord& record);

// A matmul to quantize. Its matrix is to hold the constant factor that follows the matmul.
struct CalibratedMatMul {
  const Node* node;
  float factor = 1;
};

// Layer `fc` of all the experts of a mixture has one record.
inline std::string NameOfBank(const Node& mixture, int fc) {
  return StrCat(mixture.name, " FC", fc + 1);
}

struct CalibrationJob {
  std::vector<CalibratedMatMul> matmuls;
  // MoE nodes that have FloatBanksOf(). Their block size is BlockSizeFor() their format's.
  std::vector<const Node*> mixtures;
  BlockFormat format;
  BlockFormat expert_format = format;
  // The matmuls that are rounded afterwards, and so may take channel scales too.
  std::vector<const Node*> others = {};
};

struct Calibration {
  // One for each matmul, with bf16 scales and with the record's channel scales folded in.
  std::vector<Quantization> matrices;
  // Two for each mixture.
  std::vector<std::vector<Quantization>> banks;
  CalibrationRecord record;
  std::vector<std::string> warnings;
};

using Calibrator = std::function<StatusOr<Calibration>(const Model&, const CalibrationJob&)>;

}  // namespace npuc

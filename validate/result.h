// The results of a validation. docs/4-reference/validation.md describes the keys of their JSON
// form.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/status.h"

namespace npuc {

struct Failure {
  std::string message;
  // The fused operator at fault, if there is one.
  std::string node = {};
  std::optional<int> layer = {};
  std::string pass = {};
};

struct CheckResult {
  std::string name;
  // A sentence on the check's subject and its measurements.
  std::string summary = {};
  std::vector<Failure> failures = {};
};

// The bundle's logits against the reference's, over all positions that the bundle gives.
struct LogitErrors {
  int positions = 0;
  // Where a near tie may send a token to another expert, the median position counts, not the worst.
  bool is_median = false;
  double relative_l2 = 0;
  double tolerance = 0;
  // The mean, in nats.
  double kl_divergence = 0;
  int top1_agreed = 0;
};

// An encoder's results against the reference's, in the worst of some texts.
struct EncoderErrors {
  // A score's error is relative to the score, or to 1 if that is more.
  double relative_l2 = 0;
  // Only for embeddings.
  std::optional<double> cosine = {};
  double tolerance = 0;
};

// A run that a device can repeat: the prefill, and then one token at a time.
struct Replay {
  std::vector<int64_t> tokens;
  size_t prefill = 0;
  // For each step, the reference's logits of its last position.
  std::vector<std::vector<float>> logits;
  // For each step, the relative L2 error of the bundle's logits on the CPU.
  std::vector<double> errors;
};

// Rounding that moves the logits so far that the model is of no use.
struct SevereLoss {
  // The matrix whose rounding alone does it, and its matmul in the source. Both are empty if no
  // single matrix is to blame.
  std::string matrix;
  std::string node;
  double kl_divergence = 0;
};

// A run on a vendor's runtime, with what a bug report needs to say of it.
struct DeviceRun {
  // The value of --device, and the same for people.
  std::string device;
  std::string where;
  // Topics such as "system" and "driver", each with a line.
  std::vector<std::pair<std::string, std::string>> facts;
  // Each is absent if the run did not come so far. The first token is that of the prompt's logits.
  std::optional<double> load_seconds = {};
  std::optional<double> first_token_seconds = {};
  std::optional<double> tokens_per_second = {};
  size_t prompt_tokens = 0;
  // For each step, the relative L2 error of the logits.
  std::vector<double> errors = {};
  // Only for an encoder.
  std::optional<double> texts_per_second = {};
};

struct Validation {
  std::vector<CheckResult> checks;
  std::optional<LogitErrors> logits;
  // The logit errors of the quantized source against the source. They have no tolerance.
  std::optional<LogitErrors> quantization;
  // An encoder has these in place of the two above.
  std::optional<EncoderErrors> results;
  std::optional<EncoderErrors> rounding;
  std::optional<SevereLoss> severe_loss;
  std::vector<std::string> notes;
  // Absent unless both ran, from input_ids to logits.
  std::optional<Replay> replay;
  std::optional<DeviceRun> device;

  // Makes the error of a check that could not finish its failure. A system failure is passed on.
  Status RecordUnfinished(std::string check, const Status& status);

  // The first operator that computes wrongly, or else the first of all. Null if every check held.
  const Failure* first_failure() const;
};

// "layers.3.gqo (layer 3, made by hybrid_llm_gqo): MESSAGE".
std::string ToString(const Failure& failure);
std::string ToJson(const Validation& validation);

}  // namespace npuc

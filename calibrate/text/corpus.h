#pragma once

#include "calibrate/options.h"
#include "calibrate/text/sampler.h"
#include "frontends/source.h"
#include "passes/quantize/calibration.h"

namespace npuc {

// The tokens to calibrate on. Up to half are the user's, since on one kind of text alone,
// calibration would harm the other kinds. Then comes npuc's own text, and the model samples the
// rest.
class Corpus {
 public:
  using Windows = std::vector<std::vector<int64_t>>;

  // Reads the user's text. The model takes `context` tokens.
  static StatusOr<Corpus> Plan(const Source& source, const CalibrationOptions& options,
                               int64_t context);

  // The most tokens that run together.
  int64_t window() const { return window_; }
  int64_t sampled_tokens() const { return sampled_tokens_; }
  int64_t tokens() const { return sampled_tokens_ + std::ssize(own_) + std::ssize(text_); }
  const std::vector<std::string>& warnings() const { return warnings_; }
  void Describe(CalibrationRecord& record) const;

  // Samples the model's part. `progress` is told of each further few tokens.
  StatusOr<Windows> Gather(Program& program, SpillStore& store, const CalibrationOptions& options,
                           std::function<void(int64_t tokens)> progress) const;

 private:
  int64_t window_ = 0;
  int64_t sampled_tokens_ = 0;
  std::optional<int64_t> begin_token_;
  std::vector<int64_t> own_;
  // The chosen windows of the user's text, one after the other.
  std::vector<int64_t> text_;
  std::string text_checksum_;
  std::vector<std::string> warnings_;
};

}  // namespace npuc

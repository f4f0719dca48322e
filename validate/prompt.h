// The tokens on which a bundle and its source are compared.
#pragma once

#include "exec/generation.h"
#include "frontends/source.h"
#include "manifests/manifest.h"
#include "validate/result.h"

namespace npuc {

struct WeightChange;

struct CompareOptions {
  // The prompt's tokens, of which the last `decode` run one at a time. If empty, tokens are drawn
  // from `seed`.
  std::vector<int64_t> tokens;
  int prefill = 7;
  int decode = 8;
  uint64_t seed = 0;
  // The limit on the logits' relative L2 error. By default, it is the error that bf16 rounding may
  // cause in this model.
  std::optional<double> max_error;

  int threads = 0;
  // Whether the bundle runs in one session, as a runtime runs it, and not a segment at a time.
  bool whole = false;
  // Is told how far a phase, such as "running the source", has come. It is called from any thread,
  // but never concurrently.
  std::function<void(std::string_view phase, uint64_t done, uint64_t total)> progress;
  // If the build changed the weights, is shown the decoder graph with the source's and with the
  // bundle's, both in fp32, before either runs. An error ends the comparison.
  std::function<Status(const Model& exact, const Model& changed, const WeightChange&)>
      see_changed_weights = {};

  void Report(std::string_view phase, uint64_t done, uint64_t total) const {
    if (progress) progress(phase, done, total);
  }
  // For a run of stock operators that makes up a phase.
  RunOptions ForRun(std::string_view phase) const;
  RunOptions ForBundle() const;
};

std::vector<int64_t> SeededTokens(int64_t count, int64_t vocabulary, uint64_t seed);

// Also notes how the source was adapted, if ONNX Runtime cannot run it unchanged.
StatusOr<Prompt> MakePrompt(const CompareOptions& options, const Source& source,
                            const Manifest& manifest, Validation& validation);

}  // namespace npuc

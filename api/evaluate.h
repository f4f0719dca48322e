#pragma once

#include <variant>

#include "validate/encoder/evaluation.h"
#include "validate/eval/evaluation.h"
#include "validate/prompt.h"

namespace npuc {

struct EvaluateOptions {
  fs::path bundle;
  // The model to measure against, and the folder of its LoRA adapter, if any.
  fs::path against;
  fs::path adapter = {};
  // A file that exec/text.h reads.
  fs::path text;
  // How many of the text's first tokens to run, at most. The figures need 2.
  int64_t tokens = 2048;
  // The same for the loss of each layer. 0 leaves the layers out.
  int64_t layer_tokens = 128;
  // For an encoder, how many of the file's first texts to run, at most.
  int64_t texts = 1000;
  // A file of expectations.
  fs::path expect = {};
  int threads = 0;
  decltype(CompareOptions::progress) progress;
};

// An expectation that fails is a result, not an error.
StatusOr<std::variant<TextEvaluation, EncoderEvaluation>> Evaluate(const EvaluateOptions& options);

}  // namespace npuc

// Runs an encoder on many sequences, wherever it is loaded.
#pragma once

#include <functional>

#include "exec/encoder/sequences.h"
#include "exec/session.h"

namespace npuc {

struct LoadedEncoder {
  // From the arrays of EncoderFeeds() to the result's rows.
  std::function<StatusOr<std::vector<float>>(const Arrays& feeds)> infer;
  // Above 0 for a device, which takes one sequence at a time, padded to this length. Otherwise
  // `infer` takes batches, from many threads at once.
  int64_t fixed_length = 0;
};

// `model` is an encoder graph with open shapes.
StatusOr<LoadedEncoder> LoadEncoderOnCpu(Model model, int threads);
LoadedEncoder EncoderOfSession(Session session, int64_t fixed_length);

// Every input that an encoder graph may have, with rows of `length`.
Arrays EncoderFeeds(std::span<const TokenSequence* const> batch, int64_t length);

// A row of `width` for each sequence. `progress` is told of the sequences that are done, from any
// thread but never concurrently.
StatusOr<std::vector<float>> RunEncoder(const LoadedEncoder& encoder,
                                        std::span<const TokenSequence> sequences, int64_t width,
                                        int threads,
                                        const std::function<void(size_t done)>& progress = {});

}  // namespace npuc

// `npuc embed` and `npuc rank`.
#pragma once

#include "api/devices.h"

namespace npuc {

struct EncodeOptions {
  fs::path bundle;
  // Set for a reranker.
  std::optional<std::string> query = {};
  // As for SequenceMaker::Open().
  std::optional<std::string> prompt = {};
  int threads = 0;
  // By default the NPU, if the bundle runs there, and otherwise the CPU.
  std::optional<RunsOn> device = {};
  // Is told when a vendor's runtime starts to load the bundle, which may take minutes.
  std::function<void(std::string_view line)> log = {};
  std::function<void(uint64_t done, uint64_t total)> progress = {};
};

struct Encoded {
  RunDevice device;
  int64_t max_seq_len = 0;
  // The places of the texts that were longer than that, and so were cut.
  std::vector<size_t> cut = {};
};

// Gives `take` each text's embedding or score, in order. Memory does not grow with the number of
// texts.
StatusOr<Encoded> EncodeTexts(const EncodeOptions& options, std::span<const std::string> texts,
                              absl::FunctionRef<Status(std::span<const float>)> take);

// Tokenizes the texts, each with its query, or all with the one. Refuses a token beyond the
// `encoder`'s table. `first` is the place of the first text, for messages.
StatusOr<std::vector<TokenSequence>> MakeSequences(const SequenceMaker& maker, const Graph& encoder,
                                                   std::span<const std::string> queries,
                                                   std::span<const std::string> texts, int threads,
                                                   size_t first = 0);

// Such as "2 texts are cut to 256 tokens: 3, 17". Empty if none is.
std::string DescribeCuts(std::span<const size_t> cut, int64_t max_seq_len);

}  // namespace npuc

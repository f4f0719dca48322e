#include "targets/coreml/checks/decoding.h"

#include <algorithm>

#include "exec/session.h"
#include "ir/analysis/dense.h"
#include "targets/coreml/checks/to_onnx.h"
#include "targets/coreml/mil/decode_step.h"
#include "targets/coreml/mil/ops.h"

namespace npuc::coreml {
namespace {

Arrays Zeros(const Graph& graph) {
  Arrays feeds;
  for (const Value* input : graph.inputs()) {
    const Ints dims = mil::DimsOf(input);
    feeds[input->name()] = {input->type.dtype, dims, std::string(4 * ElementCount(dims), '\0')};
  }
  return feeds;
}

void SetPosition(int64_t position, int64_t length, Arrays& feeds) {
  std::vector<float> padding(length, mil::kMasked);
  std::fill_n(padding.begin(), position + 1, 0);
  std::vector<float> update(length);
  update[position] = 1;
  feeds[mil::kPosition] = Array::OfInts(DType::kInt32, {1}, {&position, 1});
  feeds[mil::kPaddingMask] = Array::OfFloats(DType::kFloat32, {1, length}, padding);
  feeds[mil::kUpdateMask] = Array::OfFloats(DType::kFloat32, {1, length}, update);
}

void NotePeaks(const Emulation& emulation, const std::vector<float>& peaks, Decoding& decoding) {
  for (size_t i = 0; i < peaks.size() && !decoding.overflowed(); ++i) {
    // The masked scores would hide every smaller value.
    const Node* node = emulation.watched[i];
    const bool is_masked = node->op_type == "select" ||
                           std::ranges::any_of(node->output()->uses(), [](const Use& use) {
                             return use.node->op_type == "softmax";
                           });
    if (peaks[i] <= (is_masked ? kLargestFp16 : decoding.peak)) continue;
    decoding.peak = peaks[i];
    decoding.peak_node = node;
  }
}

}  // namespace

// Each package processes all tokens before the next is opened, so a single package is in memory at
// a time.
StatusOr<Decoding> Decode(const Packages& packages, std::span<const Array> rows, int threads,
                          const Progress& progress) {
  Decoding decoding;
  for (const Array& row : rows) decoding.steps.push_back({{mil::kHiddenStates, row}});
  const int64_t length = packages.cache_length();
  uint64_t done = 0;
  for (const Model& program : packages.programs) {
    const Emulation emulation = ToOnnx(program);
    ABSL_ASSIGN_OR_RETURN(const Session session,
                          Session::Open(emulation.model, {.threads = threads}));
    Arrays feeds = Zeros(*emulation.model.graph);
    for (int64_t position = 0; position < std::ssize(rows); ++position) {
      Arrays& step = decoding.steps[position];
      feeds[mil::kEmbeddings].bytes = step[mil::kHiddenStates].bytes;
      SetPosition(position, length, feeds);
      ABSL_ASSIGN_OR_RETURN(step, session.Run(feeds));
      for (const int half : {0, 1})
        feeds[mil::kCaches[half]] = std::move(step.extract(mil::kNewCaches[half]).mapped());
      NotePeaks(emulation, step[kPeaks].Floats(), decoding);
      if (progress) progress(++done, rows.size() * packages.programs.size());
    }
    for (const int half : {0, 1}) {
      const std::vector<float> cache = feeds[mil::kCaches[half]].Floats();
      for (auto channel = cache.begin(); channel != cache.end(); channel += length)
        decoding.caches[half].insert(decoding.caches[half].end(), channel,
                                     channel + std::ssize(rows));
    }
  }
  return decoding;
}

}  // namespace npuc::coreml

#include "exec/encoder/runner.h"

#include <cmath>
#include <mutex>

#include "exec/accuracy.h"
#include "ir/encoder_graph.h"
#include "ir/interface.h"
#include "ir/ops.h"
#include "passes/utils/matrices.h"
#include "support/parallel.h"

namespace npuc {
namespace {

// With more tokens, a batch's activations leave the cache.
constexpr size_t kBatchTokens = 256;

// MatMulNBits either rounds its input, which costs an embedding as much as the weights' rounding
// does, or widens its whole matrix in each call. So the matrices are widened once, if memory
// allows.
void WidenMatrices(Model& model) {
  constexpr int64_t kMostWeights = 1 << 28;
  int64_t weights = 0;
  for (const Node* node : model.graph->nodes()) weights += MatMulWeightCount(*node);
  for (Node* node : model.graph->nodes()) {
    const std::optional<ConstantMatrix> matrix =
        As<op::MatMulNBits>(node) ? MatrixOf(*node) : std::nullopt;
    if (!matrix || matrix->bias || weights > kMostWeights) continue;
    GraphBuilder builder(model, node, node->name);
    ReplaceNode(*node,
                std::array{builder.Add(
                    "MatMul", {node->input(0), builder.Constant("floats", matrix->floats)})});
  }
  model.graph->RemoveUnusedConstants();
}

// Sequences of like length share a batch, so that little of it is padding. The longest come first.
std::vector<std::vector<const TokenSequence*>> BatchesOf(std::span<const TokenSequence> sequences,
                                                         size_t tokens) {
  std::vector<const TokenSequence*> sorted;
  for (const TokenSequence& each : sequences) sorted.push_back(&each);
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const TokenSequence* each) { return each->ids.size(); });
  std::vector<std::vector<const TokenSequence*>> batches;
  for (const TokenSequence* each : sorted) {
    if (batches.empty() ||
        (batches.back().size() + 1) * std::max<size_t>(batches.back()[0]->ids.size(), 1) > tokens)
      batches.emplace_back();
    batches.back().push_back(each);
  }
  return batches;
}

}  // namespace

LoadedEncoder EncoderOfSession(Session session, int64_t fixed_length) {
  const auto infer = [shared = std::make_shared<Session>(std::move(session))](
                         const Arrays& arrays) -> StatusOr<std::vector<float>> {
    Feeds feeds;
    for (const auto& [name, array] : arrays) feeds[name] = &array;
    ABSL_ASSIGN_OR_RETURN(const Arrays outputs, shared->Run(feeds));
    return outputs.empty() ? std::vector<float>() : outputs.begin()->second.Floats();
  };
  return {infer, fixed_length};
}

StatusOr<LoadedEncoder> LoadEncoderOnCpu(Model model, int threads) {
  WidenMatrices(model);
  ABSL_ASSIGN_OR_RETURN(
      Session session,
      Session::Open(std::move(model), {.threads = threads, .is_serial = true, .is_tuned = true}));
  return EncoderOfSession(std::move(session), 0);
}

Arrays EncoderFeeds(std::span<const TokenSequence* const> batch, int64_t length) {
  Ints ids(batch.size() * length);
  Ints mask = ids;
  Ints types = ids;
  Ints pooled = ids;
  for (int64_t row = 0; row < std::ssize(batch); ++row) {
    const TokenSequence& sequence = *batch[row];
    std::ranges::copy(sequence.ids, ids.begin() + row * length);
    std::ranges::copy(sequence.types, types.begin() + row * length);
    for (int64_t i = 0; i < std::ssize(sequence.ids); ++i) {
      mask[row * length + i] = 1;
      pooled[row * length + i] = i >= sequence.unpooled ? 1 : 0;
    }
  }
  const auto rows = [&](const Ints& values) {
    return Array::OfInts(DType::kInt64, {std::ssize(batch), length}, values);
  };
  return {{kTokensName, rows(ids)},
          {kMaskName, rows(mask)},
          {kTokenTypesName, rows(types)},
          {kPoolingMaskName, rows(pooled)}};
}

StatusOr<std::vector<float>> RunEncoder(const LoadedEncoder& encoder,
                                        std::span<const TokenSequence> sequences, int64_t width,
                                        int threads, const std::function<void(size_t)>& progress) {
  const bool is_fixed = encoder.fixed_length > 0;
  const auto batches = BatchesOf(sequences, is_fixed ? 0 : kBatchTokens);
  std::vector<float> results;
  std::mutex mutex;
  size_t done = 0;
  ABSL_RETURN_IF_ERROR(
      ParallelFor(batches.size(), is_fixed ? 1 : threads, [&](size_t index) -> Status {
        const std::vector<const TokenSequence*>& batch = batches[index];
        const int64_t length =
            std::max<int64_t>({encoder.fixed_length, std::ssize(batch[0]->ids), 1});
        ABSL_ASSIGN_OR_RETURN(const std::vector<float> rows,
                              encoder.infer(EncoderFeeds(batch, length)));
        if (std::ssize(rows) / std::ssize(batch) != width || std::ssize(rows) % width != 0)
          return BadInput("it gives ", rows.size() / batch.size(), " numbers for a text, not ",
                          width);
        if (!std::ranges::all_of(rows, [](float each) { return std::isfinite(each); }))
          return CheckFailed(
              "a result holds NaN or infinity; npuc validate --against names the layer");
        const std::scoped_lock lock(mutex);
        results.resize(sequences.size() * width);
        for (int64_t row = 0; row < std::ssize(batch); ++row)
          std::copy_n(rows.begin() + row * width, width,
                      results.begin() + (batch[row] - sequences.data()) * width);
        if (progress) progress(done += batch.size());
        return OkStatus();
      }));
  return results;
}

}  // namespace npuc

#include "calibrate/text/sampler.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "calibrate/forward/products.h"
#include "exec/generation.h"
#include "support/parallel.h"

namespace npuc {
namespace {

// All weights are read for each position, so many short sequences are cheaper than a few long ones.
constexpr int64_t kLength = 64;
constexpr int64_t kMostSideBySide = 256;
constexpr int64_t kFewestSideBySide = 16;
// The sequences in one frame, if the model takes batches.
constexpr int64_t kBatch = 32;

struct Sequence {
  std::mt19937_64 random;
  std::vector<int64_t> tokens;
};

// A logit that is no number is never drawn, unless all are.
int64_t Draw(std::span<const float> logits, std::mt19937_64& random) {
  float top = -HUGE_VALF;
  for (const float logit : logits) top = std::max(top, logit);
  std::vector<double> sums;
  sums.reserve(logits.size());
  double sum = 0;
  for (const float logit : logits)
    sums.push_back(sum += logit > top - 30 ? std::exp(logit - top) : 0);
  const double point = sum * std::ldexp(static_cast<double>(random() >> 11), -53);
  return (std::ranges::upper_bound(sums, point) - sums.begin()) % std::ssize(sums);
}

Array Repeated(Array array, int64_t batch) {
  if (array.dims.empty()) return array;
  array.dims[0] *= batch;
  const std::string one = array.bytes;
  for (int64_t i = 1; i < batch; ++i) array.bytes += one;
  return array;
}

bool TakesBatches(const Graph& graph) {
  return std::ranges::none_of(graph.inputs(), [](const Value* input) {
    return !input->initializer() && input->type.rank() > 0 && input->type.dim(0).is_static();
  });
}

// Some exports also give their hidden states.
std::string LogitsName(const Graph& graph) {
  return PortOf(graph, Port::kLogits) ? kLogitsName : ResultNames(graph).front();
}

// Extends some sequences by a token at a time, with their KV caches in the spill store.
class Round {
 public:
  Round(Program& program, SpillStore& store, const Steps& steps, std::span<Sequence> sequences)
      : program_(program), store_(store), steps_(steps) {
    const size_t batch = TakesBatches(program.graph()) ? kBatch : 1;
    for (size_t first = 0; first < sequences.size(); first += batch)
      batches_.push_back({sequences.subspan(first, std::min(batch, sequences.size() - first))});
    for (const CarriedState& state : steps.states) pasts_[state.present] = state.past;
  }

  Status Extend(size_t position, int64_t vocabulary, int threads) {
    std::vector<Arrays> frames;
    for (const Batch& batch : batches_) {
      ABSL_ASSIGN_OR_RETURN(frames.emplace_back(), FeedsOf(batch, position));
    }
    for (size_t step = 0; step < program_.size(); ++step) {
      for (size_t i = 0; i < frames.size(); ++i)
        ABSL_RETURN_IF_ERROR(FetchPasts(step, batches_[i], frames[i]));
      ABSL_RETURN_IF_ERROR(program_.Run(step, frames));
      for (size_t i = 0; i < frames.size(); ++i)
        ABSL_RETURN_IF_ERROR(ShelvePresents(step, position, batches_[i], frames[i]));
    }
    for (Batch& batch : batches_) batch.pasts = std::exchange(batch.presents, {});
    const std::string result = LogitsName(program_.graph());
    return ParallelFor(frames.size(), threads, [&](size_t i) {
      const Array& logits = frames[i][result];
      const std::span<Sequence> sequences = batches_[i].sequences;
      const View rows = RowsOf(logits);
      if (logits.dtype != DType::kFloat32 || rows.rows != std::ssize(sequences))
        return BadInput("its output '", result, "' of ", ToString(logits.dims), " is no logits");
      for (int64_t row = 0; row < rows.rows; ++row) {
        sequences[row].tokens.push_back(
            Draw(rows[row].first(std::min(vocabulary, rows.columns)), sequences[row].random));
      }
      return OkStatus();
    });
  }

 private:
  struct Batch {
    std::span<Sequence> sequences;
    // The states for this position and for the next, both by the names of their inputs.
    std::map<std::string, SpillStore::Handle> pasts = {};
    std::map<std::string, SpillStore::Handle> presents = {};
  };

  StatusOr<Arrays> FeedsOf(const Batch& batch, size_t position) const {
    const int64_t size = std::ssize(batch.sequences);
    Arrays feeds;
    for (const auto& [name, array] : steps_.feeds[position]) feeds[name] = Repeated(array, size);
    std::vector<int64_t> tokens;
    for (const Sequence& sequence : batch.sequences) tokens.push_back(sequence.tokens.back());
    Array& ids = feeds[kTokensName];
    ids = Array::OfInts(ids.dtype, ids.dims, tokens);
    if (position > 0) return feeds;
    for (const CarriedState& state : steps_.states) {
      ABSL_ASSIGN_OR_RETURN(Array first, Array::Read(state.first));
      feeds[state.past] = Repeated(std::move(first), size);
    }
    return feeds;
  }

  Status FetchPasts(size_t step, Batch& batch, Arrays& frame) {
    for (const Value* input : program_.segment(step).inputs) {
      auto past = batch.pasts.extract(input->name());
      if (!past) continue;
      ABSL_ASSIGN_OR_RETURN(frame[input->name()], store_.Take(std::move(past.mapped())));
    }
    return OkStatus();
  }

  Status ShelvePresents(size_t step, size_t position, Batch& batch, Arrays& frame) {
    for (const Value* output : program_.segment(step).outputs) {
      const std::string& name = output->name();
      const auto past = pasts_.find(name);
      if (past == pasts_.end()) continue;
      Array present = program_.IsReadFrom(step + 1, name) ? frame[name] : std::move(frame[name]);
      if (position + 1 == steps_.feeds.size() || !program_.IsReadFrom(0, past->second)) continue;
      ABSL_ASSIGN_OR_RETURN(batch.presents[past->second], store_.Put(std::move(present)));
    }
    return OkStatus();
  }

  Program& program_;
  SpillStore& store_;
  const Steps& steps_;
  std::vector<Batch> batches_;
  // The input that each output becomes at the next position.
  std::map<std::string, std::string> pasts_;
};

}  // namespace

StatusOr<std::vector<int64_t>> SampleText(Program& program, SpillStore& store,
                                          const SamplingOptions& options) {
  const int64_t vocabulary = VocabularySize(program.graph());
  // Few tokens are best spent on more and shorter sequences.
  const int64_t length =
      std::min(std::clamp(options.tokens / 64, kLength / 4, kLength), options.context);
  ABSL_ASSIGN_OR_RETURN(
      const Steps steps,
      StepsOf(program.graph(), {.tokens = std::vector<int64_t>(length - 1), .prefill = 1}));
  std::vector<Sequence> sequences;
  for (int64_t index = 0; index * length < options.tokens; ++index) {
    std::mt19937_64 random(index);
    const auto any = static_cast<int64_t>(random() % vocabulary);
    const int64_t first = index % 4 == 0 ? options.begin_token.value_or(any) : any;
    sequences.push_back({random, {first < vocabulary ? first : any}});
  }
  // States that did not fit in memory would be written anew at each position.
  uint64_t state_bytes = 1;
  for (const State& state : StatesOf(program.graph()))
    state_bytes +=
        Tensor::ByteSize(DType::kFloat32, state.TypeFor(length).static_dims().value_or(Ints()))
            .value_or(0);
  const int64_t side_by_side =
      std::clamp<int64_t>(store.room() / state_bytes, kFewestSideBySide, kMostSideBySide);
  for (std::span<Sequence> rest = sequences; !rest.empty();) {
    const std::span<Sequence> own = rest.first(std::min<int64_t>(side_by_side, std::ssize(rest)));
    Round round(program, store, steps, own);
    for (size_t position = 0; position < steps.feeds.size(); ++position) {
      ABSL_RETURN_IF_ERROR(round.Extend(position, vocabulary, options.threads));
      options.progress(std::ssize(own));
    }
    rest = rest.subspan(own.size());
  }
  std::vector<int64_t> text;
  for (const Sequence& sequence : sequences)
    text.insert(text.end(), sequence.tokens.begin(), sequence.tokens.end());
  text.resize(options.tokens);
  return text;
}

}  // namespace npuc

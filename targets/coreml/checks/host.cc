#include "targets/coreml/checks/host.h"

#include <numeric>

#include "targets/coreml/checks/to_onnx.h"
#include "targets/coreml/mil/decode_step.h"
#include "targets/coreml/stateful/names.h"
#include "weights/views/matrix_views.h"

namespace npuc::coreml {
namespace {

class DecodeConvention final : public CallingConvention {
 public:
  explicit DecodeConvention(const Packages& packages) : CallingConvention(1), packages_(packages) {}

  StatusOr<Arrays> FeedsFor(const Graph& /*graph*/, const Call& call) const override {
    if (call.past >= packages_.cache_length)
      return BadInput("its cache holds only ", packages_.cache_length, " tokens");
    ABSL_ASSIGN_OR_RETURN(Array row, EmbeddingOf(packages_, call.tokens[0]));
    return FeedsAt(packages_, call.past, std::move(row));
  }

 private:
  const Packages& packages_;
};

}  // namespace

Arrays FeedsAt(const Packages& packages, int64_t position, int64_t tokens) {
  const int64_t length = packages.cache_length;
  Ints positions(tokens);
  std::iota(positions.begin(), positions.end(), position);
  std::vector<float> mask(tokens * length, mil::kMasked);
  for (int64_t row = 0; row < tokens; ++row)
    std::fill_n(&mask[row * length], positions[row] + 1, 0);
  const Array first = Array::OfInts(DType::kInt32, {1}, {&position, 1});
  if (packages.is_stateful()) {
    return {{stateful::kPositionIds, Array::OfInts(DType::kInt32, {tokens}, positions)},
            {stateful::kCausalMask, Array::OfFloats(DType::kFloat32, {1, 1, tokens, length}, mask)},
            {stateful::kFirstPosition, first}};
  }
  std::vector<float> update(length);
  update[position] = 1;
  return {{mil::kPosition, first},
          {mil::kPaddingMask, Array::OfFloats(DType::kFloat32, {1, length}, mask)},
          {mil::kUpdateMask, Array::OfFloats(DType::kFloat32, {1, length}, update)}};
}

Arrays FeedsAt(const Packages& packages, int64_t position, Array row) {
  Arrays feeds = FeedsAt(packages, position, 1);
  row.dims = packages.is_stateful() ? Ints{1, 1, packages.width} : Ints{1, packages.width, 1, 1};
  feeds[kEmbeddingsName] = std::move(row);
  return feeds;
}

StatusOr<Array> EmbeddingOf(const Packages& packages, int64_t token) {
  const std::optional<Tensor>& table = packages.embeddings;
  if (!table || token < 0 || token >= table->dims()[0])
    return BadInput("the bundle has no embedding for the token ", token);
  ABSL_ASSIGN_OR_RETURN(const Array row, Array::Read(Rows(*table, token, 1)));
  return row.RoundedTo(DType::kFloat32);
}

std::vector<const Model*> Chained(const Model* first, std::span<const Model> rest) {
  std::vector<const Model*> functions;
  if (first) functions.push_back(first);
  for (const Model& function : rest) functions.push_back(&function);
  return functions;
}

StatusOr<Executable> ExecutableOf(const Packages& packages, int threads) {
  ABSL_ASSIGN_OR_RETURN(Emulation emulation, ToOnnx(Chained(nullptr, packages.programs),
                                                    packages.vocabulary, /*is_watched=*/false));
  return Executable{std::move(emulation.model),
                    {.threads = threads},
                    std::make_shared<DecodeConvention>(packages),
                    /*stands_for_fp16=*/true};
}

}  // namespace npuc::coreml

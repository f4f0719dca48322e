#include "targets/ryzenai/op_library/attention.h"

#include <algorithm>
#include <cmath>

#include "targets/ryzenai/op_library/vector_kernels.h"

namespace npuc::ops {
namespace {

size_t Longest(const Positions& positions) {
  return positions.past.empty() ? 0 : std::ranges::max(positions.past) + positions.length;
}

void Normalize(std::span<float> scores, const Softmax& softmax, size_t head) {
  const float sink = softmax.sinks.empty() ? -HUGE_VALF : softmax.sinks[head];
  float peak = sink;
  for (float& score : scores) {
    score *= softmax.scale;
    if (softmax.softcap > 0) score = softmax.softcap * std::tanh(score / softmax.softcap);
    peak = std::max(peak, score);
  }
  float total = std::exp(sink - peak);
  for (float& score : scores) total += score = std::exp(score - peak);
  for (float& score : scores) score /= total;
}

}  // namespace

void Rotation::Apply(Rows& x, size_t head_size, const Positions& positions) const {
  const size_t half = dim / 2;
  Require(dim <= head_size && cos.dims.size() == 2 && cos.dims == sin.dims &&
              static_cast<size_t>(cos.dims[1]) == half,
          "its rotary tables do not fit its heads");
  Require(Longest(positions) <= static_cast<size_t>(cos.dims[0]),
          "the sequence is longer than its rotary tables");
  std::vector<float> cosines(half);
  std::vector<float> sines(half);
  for (size_t token = 0; token < x.count(); ++token) {
    const size_t position = positions.past[token / positions.length] + token % positions.length;
    Decode(Encoding::kFp16, cos.as<uint16_t>() + position * half, cosines);
    Decode(Encoding::kFp16, sin.as<uint16_t>() + position * half, sines);
    for (float* head = x[token]; head != x[token + 1]; head += head_size) {
      for (size_t i = 0; i < half; ++i) {
        float& first = head[interleaved ? 2 * i : i];
        float& second = head[interleaved ? 2 * i + 1 : i + half];
        const float rotated = first * cosines[i] - second * sines[i];
        second = second * cosines[i] + first * sines[i];
        first = rotated;
      }
    }
  }
}

Rows Append(const Call& call, const Cache& cache, const Rows& fresh, AttentionSizes sizes,
            const Positions& positions) {
  const size_t size = sizes.head_size;
  Require(Longest(positions) <= cache.capacity &&
              Longest(positions) <= cache.past_capacity + positions.length,
          "seqlens_k does not fit the KV cache");
  Rows all(positions.past.size() * sizes.kv_heads, Longest(positions) * size);
  call.ParallelFor(all.count(), [&](size_t row) {
    const size_t sequence = row / sizes.kv_heads;
    const size_t kept = positions.past[sequence] * size;
    const size_t added = positions.length * size;
    uint16_t* present = cache.present + row * cache.capacity * size;
    if (cache.present != cache.past) {
      std::copy_n(cache.past + row * cache.past_capacity * size, kept, present);
      std::fill(present + kept + added, present + cache.capacity * size, 0);
    }
    Decode(cache.encoding, present, {all[row], kept});
    for (size_t token = 0; token < positions.length; ++token) {
      std::copy_n(fresh[sequence * positions.length + token] + row % sizes.kv_heads * size, size,
                  all[row] + kept + token * size);
    }
    Encode(cache.encoding, {all[row] + kept, added}, present + kept);
  });
  return all;
}

Rows Attend(const Call& call, const Rows& queries, const Rows& keys, const Rows& values,
            AttentionSizes sizes, const Positions& positions, const Softmax& softmax) {
  const size_t size = sizes.head_size;
  Require(softmax.sinks.empty() || softmax.sinks.size() == sizes.heads,
          "it needs a sink for each head");
  Rows out(queries.count(), queries.width());
  Rows scores(positions.past.size() * sizes.heads, Longest(positions));
  call.ParallelFor(scores.count(), [&](size_t task) {
    const size_t sequence = task / sizes.heads;
    const size_t head = task % sizes.heads;
    const size_t kv_row = task / (sizes.heads / sizes.kv_heads);
    for (size_t index = 0; index < positions.length; ++index) {
      const size_t token = sequence * positions.length + index;
      const size_t end = positions.past[sequence] + index + 1;
      const size_t count = softmax.window > 0 ? std::min(softmax.window, end) : end;
      const size_t first = (end - count) * size;
      Kernels().score(queries[token] + head * size, keys[kv_row] + first, count, size,
                      scores[task]);
      Normalize({scores[task], count}, softmax, head);
      Kernels().blend(scores[task], values[kv_row] + first, count, size, out[token] + head * size);
    }
  });
  return out;
}

}  // namespace npuc::ops

// A file's checksum is the XXH3-128 of the XXH3-128 digests of its 8 MiB shards. Shards are hashed
// by whichever thread writes them, and the result does not depend on how many there are.
#pragma once

#include <array>
#include <memory>
#include <string>

#include "ir/tensor.h"
#include "support/system.h"

namespace npuc {

inline constexpr uint64_t kShardBytes = 8 * kMiB;

// Big-endian, as xxHash prints it.
using Digest = std::array<uint8_t, 16>;

class ShardHasher {
 public:
  ShardHasher();
  ~ShardHasher();

  void Update(Bytes bytes);
  Digest Finish() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// "xxh3:" and 32 hexadecimal digits.
std::string ChecksumOfShards(std::span<const Digest> shards);
std::string Checksum(Bytes content);
StatusOr<std::string> Checksum(const File& file, int threads);

StatusOr<std::string> Checksum(const Tensor& tensor);

}  // namespace npuc

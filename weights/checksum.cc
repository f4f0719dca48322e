#include "weights/checksum.h"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <vector>

#include "support/parallel.h"

#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

namespace npuc {
namespace {

Digest Hash(Bytes bytes) {
  ShardHasher hasher;
  hasher.Update(bytes);
  return hasher.Finish();
}

}  // namespace

struct ShardHasher::State {
  XXH3_state_t xxh3;
};

ShardHasher::ShardHasher() : state_(std::make_unique<State>()) {
  XXH3_128bits_reset(&state_->xxh3);
}

ShardHasher::~ShardHasher() = default;

void ShardHasher::Update(Bytes bytes) {
  XXH3_128bits_update(&state_->xxh3, bytes.data(), bytes.size());
}

Digest ShardHasher::Finish() const {
  XXH128_canonical_t canonical;
  XXH128_canonicalFromHash(&canonical, XXH3_128bits_digest(&state_->xxh3));
  return std::to_array(canonical.digest);
}

std::string ChecksumOfShards(std::span<const Digest> shards) {
  const Digest digest =
      Hash({reinterpret_cast<const uint8_t*>(shards.data()), shards.size_bytes()});
  return "xxh3:" + absl::BytesToHexString(AsText(digest));
}

std::string Checksum(Bytes content) {
  std::vector<Digest> shards;
  for (size_t offset = 0; offset < content.size(); offset += kShardBytes) {
    shards.push_back(
        Hash(content.subspan(offset, std::min<uint64_t>(kShardBytes, content.size() - offset))));
  }
  return ChecksumOfShards(shards);
}

template <typename Read>
static StatusOr<std::string> ChecksumOfRange(uint64_t size, int threads, Read read) {
  std::vector<Digest> shards(CeilDiv(size, kShardBytes));
  ABSL_RETURN_IF_ERROR(ParallelFor(shards.size(), threads, [&](size_t index) -> Status {
    const Scratch buffer(256 * kKiB);
    const uint64_t end = std::min((index + 1) * kShardBytes, size);
    ShardHasher hasher;
    for (uint64_t offset = index * kShardBytes; offset < end; offset += buffer.bytes().size()) {
      const MutableBytes piece =
          buffer.bytes().first(std::min<uint64_t>(buffer.bytes().size(), end - offset));
      ABSL_RETURN_IF_ERROR(read(offset, piece));
      hasher.Update(piece);
    }
    shards[index] = hasher.Finish();
    return OkStatus();
  }));
  return ChecksumOfShards(shards);
}

StatusOr<std::string> Checksum(const File& file, int threads) {
  return ChecksumOfRange(file.size(), threads, [&](uint64_t offset, MutableBytes out) {
    return file.ReadAt(offset, out);
  });
}

StatusOr<std::string> Checksum(const Tensor& tensor) {
  return ChecksumOfRange(tensor.byte_size(), 0, [&](uint64_t offset, MutableBytes out) {
    return tensor.Read(offset, out);
  });
}

}  // namespace npuc

#include "weights/file_writer.h"

#include <algorithm>
#include <mutex>

#include "support/parallel.h"
#include "weights/checksum.h"

namespace npuc {
namespace {

// Large enough to pay for a system call, small enough to stay in the L2 cache.
constexpr uint64_t kPieceBytes = 256 * kKiB;

struct Output {
  const FileLayout* layout;
  std::shared_ptr<const File> file;
  std::vector<Digest> digests;
};

struct Shard {
  Output* output;
  size_t index;

  uint64_t begin() const { return index * kShardBytes; }
  uint64_t end() const { return std::min(begin() + kShardBytes, output->layout->size()); }
  double share_before() const {
    return static_cast<double>(index) / static_cast<double>(output->digests.size());
  }
};

// Where a piece that starts at `position` should end, so as to split no granule of the recipe.
uint64_t PieceEnd(const FileLayout::Extent& extent, uint64_t position) {
  const uint64_t granule = extent.tensor.recipe().granule();
  const uint64_t granules =
      (position - extent.offset) / granule + std::max<uint64_t>(1, kPieceBytes / granule);
  return std::min(extent.offset + granules * granule, extent.end());
}

Status WriteShard(const Shard& shard) {
  const auto& extents = shard.output->layout->extents();
  auto extent = std::ranges::upper_bound(extents, shard.begin(), {}, &FileLayout::Extent::end);
  // Only the part that a piece needs is ever touched.
  const Scratch buffer(shard.end() - shard.begin());
  ShardHasher hasher;
  uint64_t flushed = shard.begin();

  for (uint64_t position = shard.begin(); position < shard.end();) {
    while (extent->end() <= position) ++extent;
    const bool in_gap = position < extent->offset;
    const uint64_t end =
        std::min(in_gap ? extent->offset : PieceEnd(*extent, position), shard.end());
    const MutableBytes piece = buffer.bytes().subspan(position - flushed, end - position);
    if (in_gap) {
      std::ranges::fill(piece, 0);
    } else {
      ABSL_RETURN_IF_ERROR(Within(extent->tensor.Read(position - extent->offset, piece), "tensor '",
                                  extent->name, "'"));
    }
    position = end;

    // Small tensors share a write.
    if (position - flushed >= kPieceBytes / 2 || position == shard.end()) {
      const Bytes pending = buffer.bytes().first(position - flushed);
      hasher.Update(pending);
      ABSL_RETURN_IF_ERROR(shard.output->file->WriteAt(flushed, pending));
      flushed = position;
    }
  }
  shard.output->digests[shard.index] = hasher.Finish();
  return OkStatus();
}

StatusOr<Output> Create(const fs::path& folder, const FileLayout& layout) {
  const fs::path path = folder / layout.path();
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (error) return PathError(error, "create", path.parent_path());
  ABSL_ASSIGN_OR_RETURN(auto file, File::Create(path, layout.size()));
  return Output{&layout, std::move(file), std::vector<Digest>(CeilDiv(layout.size(), kShardBytes))};
}

}  // namespace

StatusOr<std::vector<WrittenFile>> WriteFiles(const fs::path& folder,
                                              std::span<const FileLayout> layouts, int threads,
                                              const Progress& progress) {
  std::vector<Output> outputs(layouts.size());
  std::vector<Shard> shards;
  uint64_t total = 0;
  for (size_t i = 0; i < layouts.size(); ++i) {
    ABSL_ASSIGN_OR_RETURN(outputs[i], Create(folder, layouts[i]));
    for (size_t index = 0; index < outputs[i].digests.size(); ++index) {
      shards.push_back({&outputs[i], index});
    }
    total += layouts[i].size();
  }
  // The system lets one thread at a time write to a file, so advance through all files together.
  std::ranges::stable_sort(shards, {}, &Shard::share_before);

  std::mutex mutex;
  uint64_t done = 0;
  ABSL_RETURN_IF_ERROR(ParallelFor(shards.size(), threads, [&](size_t index) -> Status {
    ABSL_RETURN_IF_ERROR(WriteShard(shards[index]));
    const std::scoped_lock lock(mutex);
    done += shards[index].end() - shards[index].begin();
    if (progress) progress(done, total);
    return OkStatus();
  }));

  std::vector<WrittenFile> written;
  written.reserve(outputs.size());
  for (const Output& output : outputs) {
    written.push_back(
        {output.layout->path(), output.layout->size(), ChecksumOfShards(output.digests)});
  }
  return written;
}

}  // namespace npuc

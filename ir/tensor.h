// Constants. A tensor holds no data but a recipe for its bytes, so passes compose weights of any
// size without I/O, and the writer evaluates them a piece at a time.
#pragma once

#include <filesystem>
#include <memory>

#include "ir/type.h"
#include "support/bytes.h"
#include "support/rare_text.h"
#include "support/status.h"

namespace npuc {

class File;

struct FilePlace {
  std::filesystem::path path;
  uint64_t offset;
};

// How to produce any range of a tensor's bytes. Immutable, and safe to read from many threads.
class Recipe {
 public:
  virtual ~Recipe() = default;

  // The caller keeps the range inside the tensor.
  virtual Status Read(uint64_t offset, MutableBytes out) const = 0;
  // The recipe as a line of text, such as "cast(file(model.onnx.data+64))".
  virtual std::string Describe() const = 0;
  // Reads that start and end at multiples of this waste no work.
  virtual uint64_t granule() const { return 1; }
  // The byte that fills the whole tensor, if that is known without reading.
  virtual std::optional<uint8_t> fill() const { return std::nullopt; }
  // Where the bytes start, if a file holds them as they are.
  virtual std::optional<FilePlace> place() const { return std::nullopt; }
};

class Tensor {
 public:
  using Dims = std::vector<int64_t>;

  // Passes may read constants up to this size, and no larger.
  static constexpr uint64_t kSmallBytes = 2 * kMiB;

  // The tensor's size in bytes, or nullopt if a dimension is negative or absurdly large. Every
  // constructor expects dimensions that have passed this test.
  static std::optional<uint64_t> ByteSize(DType dtype, std::span<const int64_t> dims);

  Tensor(DType dtype, Dims dims, std::shared_ptr<const Recipe> recipe);
  static Tensor FromBytes(DType dtype, Dims dims, std::string bytes);
  static Tensor FromFile(DType dtype, Dims dims, std::shared_ptr<const File> file, uint64_t offset);
  static Tensor Filled(DType dtype, Dims dims, uint8_t byte);
  static Tensor FromInts(Dims dims, std::span<const int64_t> values);
  // Rounds to `dtype`, which is fp32, fp16 or bf16.
  static Tensor FromFloats(DType dtype, Dims dims, std::span<const float> values);
  // The bytes of `parts`, one after the other.
  static Tensor Concat(Dims dims, std::vector<Tensor> parts);

  // The same bytes, seen as another tensor of the same size.
  Tensor Reshaped(Dims dims) const { return Viewed(dtype_, std::move(dims)); }
  Tensor Viewed(DType dtype, Dims dims) const { return {dtype, std::move(dims), shared_->recipe}; }

  // A vector of `count` elements from `first` on. Elements must be whole bytes.
  Tensor Slice(int64_t first, int64_t count) const;

  DType dtype() const { return dtype_; }
  const Dims& dims() const { return shared_->dims; }
  Type type() const { return {dtype_, Shape(dims().begin(), dims().end())}; }
  int64_t element_count() const;
  uint64_t byte_size() const { return shared_->byte_size; }
  const Recipe& recipe() const { return *shared_->recipe; }

  Status Read(uint64_t offset, MutableBytes out) const;

  // Queries for passes. They return false or nullopt for a tensor that is too large or cannot be
  // read.
  std::optional<std::string> SmallBytes() const;
  std::optional<std::vector<int64_t>> SmallInts() const;
  std::optional<std::vector<float>> SmallFloats() const;
  bool IsFilledWith(uint8_t byte) const;
  bool HasSameContent(const Tensor& other) const;

  // The fields of the TensorProto that the IR does not model, serialized.
  RareText extras;

 private:
  // Passes copy tensors all the time, and so a copy allocates nothing.
  struct Shared {
    uint64_t byte_size;
    Dims dims;
    std::shared_ptr<const Recipe> recipe;
  };

  DType dtype_;
  std::shared_ptr<const Shared> shared_;
};

// Compares type and content, a piece at a time. Tensors that cannot be read differ.
bool HaveSameBytes(const Tensor& a, const Tensor& b);

}  // namespace npuc

#pragma once

#include <map>
#include <set>

#include "partitioner/kernel_group.h"
#include "weights/quantized_matrix.h"

namespace npuc {

// The v1 kernels that a library of transaction bins has, known from the bins' keys alone.
class KernelCatalog {
 public:
  // A key is "<family>_<stem>". Those of other kernels and other versions are ignored.
  explicit KernelCatalog(std::span<const std::string> keys);

  // What AMD's runtime pads a K x N matrix to: of the shapes with a bin for one token, in any
  // group, the first that holds it, by K and then by N. That need not be the smallest.
  std::optional<KernelShape> ShapeFor(KernelShape matrix) const;

  // Whether the runtime finds a bin of the group for a prompt.
  bool Has(const KernelGroup& group) const { return LongestServed(group) > 0; }
  // Only attention's kernels have a limit: all others split a long prompt into pieces.
  int64_t LongestServed(const KernelGroup& group) const;
  // Every key that the runtime may ask for, for sequences of up to `length` tokens. Sorted.
  std::vector<std::string> KeysFor(const KernelGroup& group, int64_t length) const;

 private:
  struct Bin {
    std::string key;
    // The prompt that it serves; 0 if it serves only a part of one, or another kind of model.
    int64_t tokens;
  };

  void Add(const std::string& key);
  std::span<const Bin> BinsOf(KernelGroup group) const;

  std::map<KernelGroup, std::vector<Bin>> bins_;
  // Each with the key of a bin for one token.
  std::map<KernelShape, std::string> shapes_;
  // For the element-wise kernels, which are chosen by their number of elements alone.
  std::map<KernelGroup::Kind, std::map<int64_t, std::vector<std::string>>> by_size_;
};

}  // namespace npuc

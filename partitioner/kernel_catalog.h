#pragma once

#include <map>
#include <set>

#include "partitioner/generation.h"
#include "partitioner/kernel_group.h"

namespace npuc {

// One generation's kernels in a library of transaction bins, known from the bins' keys alone.
class KernelCatalog {
 public:
  // A key is "<family>_<stem>". Those of other kernels and other generations are ignored.
  KernelCatalog(std::span<const std::string> keys, const Generation& generation);

  const Generation& generation() const { return *generation_; }
  bool has_matmuls() const { return kinds_.contains(KernelGroup::Kind::kMatMul); }

  // What AMD's runtime pads a K x N matrix to: of the shapes with a bin for one token, the first
  // that holds it, by K and then by N. That need not be the smallest. The generation says whether
  // the group counts, and whether the matrix's own shape comes first.
  std::optional<KernelShape> ShapeFor(KernelShape matrix, int64_t group) const;

  // False where the generation's names are guessed and no bin of the group's kind has such a name.
  // The library may then hold the group under another, and it is taken to exist.
  bool CanCheck(const KernelGroup& group) const;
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

  struct KeyForm;

  void Add(const std::string& key, const KeyForm& form, std::string_view numbers);
  std::span<const Bin> BinsOf(KernelGroup group) const;

  const Generation* generation_;
  std::set<KernelGroup::Kind> kinds_;
  std::map<KernelGroup, std::vector<Bin>> bins_;
  // Each with the key of a bin for one token.
  std::map<KernelShape, std::string> shapes_;
  // For the element-wise kernels, which are chosen by their number of elements alone.
  std::map<KernelGroup::Kind, std::map<int64_t, std::vector<std::string>>> by_size_;
};

}  // namespace npuc

#pragma once

#include <map>
#include <set>

#include "targets/ryzenai/bins/kernel_group.h"
#include "targets/ryzenai/generation.h"

namespace npuc::ryzenai {

// One generation's kernels in a library of transaction bins, known from the bins' keys alone.
class KernelCatalog {
 public:
  // A key is "<family>_<stem>". Keys of other kernels and other generations are ignored.
  KernelCatalog(std::span<const std::string> keys, const Generation& generation);

  const Generation& generation() const { return *generation_; }
  bool has_matmuls() const { return kinds_.contains(KernelGroup::Kind::kMatMul); }

  // The shape to which AMD's runtime pads a K x N matrix. The runtime sorts the shapes that have a
  // single-token bin by K and then by N, and takes the first that holds the matrix, which need not
  // be the smallest. The generation says whether the group size counts, and whether an exact fit is
  // preferred.
  std::optional<KernelShape> ShapeFor(KernelShape matrix, int64_t group) const;

  // False if the generation's bin names are guessed, and no bin of the group's kind has a guessed
  // name. The library may then hold the group under a different name, so the group is taken to
  // exist.
  bool CanCheck(const KernelGroup& group) const;
  // Whether the runtime finds a bin of the group for a prompt.
  bool Has(const KernelGroup& group) const { return LongestServed(group) > 0; }
  // The longest prompt that the group's bins serve. Only attention has a limit: the other kernels
  // split a long prompt into pieces.
  int64_t LongestServed(const KernelGroup& group) const;
  // Every key that the runtime may ask for, for sequences of up to `length` tokens. Sorted.
  std::vector<std::string> KeysFor(const KernelGroup& group, int64_t length) const;

 private:
  struct Bin {
    std::string key;
    // The prompt length that the bin serves. 0 if it serves only a part of a prompt, or another
    // kind of model.
    int64_t tokens;
  };

  struct KeyForm;

  void Add(const std::string& key, const KeyForm& form, std::string_view numbers);
  std::span<const Bin> BinsOf(KernelGroup group) const;

  const Generation* generation_;
  std::set<KernelGroup::Kind> kinds_;
  std::map<KernelGroup, std::vector<Bin>> bins_;
  // The matmul shapes, each with the key of a single-token bin.
  std::map<KernelShape, std::string> shapes_;
  // The bins of the element-wise kernels, which are chosen by their number of elements alone.
  std::map<KernelGroup::Kind, std::map<int64_t, std::vector<std::string>>> by_size_;
};

}  // namespace npuc::ryzenai

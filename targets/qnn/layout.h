// The choices that shape a bundle's pipeline, as the manifest's section "qnn" records them, and the
// names that follow from them.
#pragma once

#include "ir/module.h"
#include "manifests/manifest.h"

namespace npuc::qnn {

// The index of a step's last token, padding included, as int32 [1, 1].
inline constexpr std::string_view kLastName = "past_seq_len";
// The request's max_length, as int32 [1]. The KV caches may be longer, so no shape depends on it.
inline constexpr std::string_view kMaxLengthName = "total_seq_len";
// The constant 0, 1, 2, ... with an element for each position of a KV cache, which plain attention
// makes its causal mask from.
inline constexpr std::string_view kCachePositionsName = "cache_positions";
// These start the names of the values that the embeddings give convolutions and recurrences: the
// masks of a step, and the copy of each state.
inline constexpr std::string_view kMaskPrefix = "window.";
inline constexpr std::string_view kCopyPrefix = "copy.";
// Ends the name of a factor that is 1 in a step of one token, and that an iterator so leaves out.
inline constexpr std::string_view kUnitSuffix = ".unit";
// The provider reads this file's path from the working directory, not from the bundle's folder.
inline constexpr std::string_view kAffinityFile = "op_affinity.json";

// One model of the pipeline. The runtime calls a prefill function a context, and a decode function
// an iterator.
struct Stage {
  bool is_for_npu() const {
    return role == Function::Role::kPrefill || role == Function::Role::kDecode ||
           role == Function::Role::kEncoder;
  }
  std::string file() const { return stem + ".onnx"; }
  // The model that stands for the prepared binary.
  std::string prepared_file() const { return stem + "_ctx.onnx"; }

  Function::Role role;
  // Its key in genai_config.json.
  std::string name;
  std::string stem;
  // Which part of the layers a context or an iterator holds.
  int part = 0;
};

struct Layout {
  static StatusOr<Layout> Of(const Manifest& manifest);
  void AddTo(Manifest& manifest) const;

  // In the order in which they run: the embeddings, each context, each iterator, and the head.
  std::vector<Stage> Stages(const Manifest::Options& names) const;
  bool has_pairs() const { return activations == "uint16"; }
  bool has_fused_attention() const { return attention == "fused"; }

  std::string chip;
  std::string attention;
  int64_t prefill_length = 0;
  int parts = 1;
  bool is_prepared = false;
  bool shares_binaries = false;
  std::string activations = "fp16";
};

// The weights of the contexts and the iterators, which a prepared bundle does not need to run.
std::string LayersDataFile(const Manifest::Options& names);

}  // namespace npuc::qnn

// manifest.json: what a bundle holds. docs/bundle.md describes the keys.
#pragma once

#include <map>

#include "weights/file_writer.h"

namespace npuc {

inline constexpr std::string_view kManifestFile = "manifest.json";
inline constexpr std::string_view kReportFile = "report.json";
inline constexpr std::string_view kGenaiConfigFile = "genai_config.json";
inline constexpr std::string_view kOpsLibraryFile = "libnpuc_ops.so";

inline constexpr std::string_view kRyzenAiTarget = "ryzenai";
inline constexpr std::string_view kOnnxTarget = "onnx";
inline constexpr std::string_view kCoreMlTarget = "coreml";

struct Manifest {
  struct Options {
    std::string model_name;
    std::string runtime;
    int64_t max_seq_len = 0;
    std::map<std::string, bool> attributes;
    int npu_layers = 0;
    std::vector<std::string> cpu_nodes;
    // The prepare passes that changed the source, which validation repeats.
    std::vector<std::string> prepared_by;
    std::string data_extension = "onnx.data";
    // What those passes were told. The block size is 0 if nothing was quantized.
    int64_t positions = 0;
    std::string quantize = "none";
    bool requantize = false;
    int64_t block_size = 0;
    // 0 for no palettes, and for one in each matrix.
    int palette_bits = 0;
    int64_t palette_group = 0;
    // The kernel generation. Empty for other targets, and in the first releases, which had only v1.
    std::string kernels;

    std::string model_file() const { return model_name + ".onnx"; }
    std::string data_file() const { return model_name + "." + data_extension; }
    std::string weight_file() const { return model_name + ".bin"; }
    std::string header_file() const { return model_name + ".pb.bin"; }
    std::string embedding_file() const { return model_name + ".embeddings.npy"; }
  };

  struct FusedNode {
    std::string name;
    std::string op_type;
    int layer = 0;
    std::string pass;
    std::vector<std::string> source_nodes;
    // Tensors of the source, each with the slot that it stands for. Those of one slot are joined
    // on their last axis.
    std::vector<std::string> source_inputs;
    std::vector<int> source_input_slots;
    std::vector<std::string> source_outputs;
    std::vector<int> source_output_slots;
    // Whether its last result still lacks the source's bias, which an Add behind it has.
    bool bias_outside = false;
  };

  struct Blob {
    std::string name;
    std::string node;
    std::string file;
    uint64_t offset = 0;
    uint64_t size = 0;
    std::string layout;
    int64_t k = 0;
    int64_t n = 0;
    int64_t kernel_k = 0;
    int64_t kernel_n = 0;
    int64_t group = 0;
    int64_t block_size = 0;
    // More than one for experts, which share the blob in equal parts.
    int64_t matrices = 1;
    // The unpadded matrix that follows the first in each expert's part, if one does.
    int64_t second_k = 0;
    int64_t second_n = 0;
  };

  struct Partition {
    std::string device;
    std::vector<std::string> nodes;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    uint64_t weight_bytes = 0;
    // Its own model, if the bundle was split.
    std::string file;
  };

  struct TxnGroup {
    std::string label;
    std::vector<std::string> keys;
    // Those of the keys that are built into AMD's runtime.
    std::vector<std::string> core;
    // Whether the library's names did not tell if it has this group.
    bool unchecked = false;
  };

  std::string target;
  std::string strategy;
  Options options;
  std::vector<WrittenFile> files;
  std::vector<FusedNode> nodes;
  std::vector<Blob> blobs;
  std::vector<Partition> partitions;
  // The fingerprint of the library's keys; empty if there was none.
  std::string txn_library;
  std::vector<TxnGroup> txn_groups;
};

// The text, with a checksum of its own.
std::string ToJson(const Manifest& manifest);

StatusOr<Manifest> ParseManifest(std::string_view text);
StatusOr<Manifest> LoadManifest(const fs::path& bundle);
// Whether the text has the checksum that it states.
bool IsIntactManifest(std::string text);

// Whether the folder has a manifest that npuc wrote, be the bundle whole or not.
bool IsBundle(const fs::path& folder);

}  // namespace npuc

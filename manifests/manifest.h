// manifest.json: what a bundle holds. Its schema in schemas/ describes the keys.
#pragma once

#include <absl/functional/function_ref.h>

#include <map>

#include "frontends/encoder/setup.h"
#include "passes/core/changes.h"
#include "passes/quantize/options.h"
#include "support/json.h"
#include "weights/file_writer.h"

namespace npuc {

inline constexpr std::string_view kManifestFile = "manifest.json";
inline constexpr std::string_view kReportFile = "report.json";
inline constexpr std::string_view kGenaiConfigFile = "genai_config.json";
// The `sections` that say which model, and which adapter, a bundle was made from.
inline constexpr std::string_view kSourceKey = "source";
inline constexpr std::string_view kAdapterKey = "adapter";

struct Manifest {
  struct Options {
    std::string model_name;
    int64_t max_seq_len = 0;
    std::map<std::string, bool> attributes;
    std::string data_extension = "onnx.data";
    int64_t positions = 0;
    // The block size is 0 if nothing was quantized.
    QuantizationOptions quantization = {.quantize = "none"};
    bool channel_wise = false;
    SourceChanges changes = {};
    std::optional<CalibrationRecord> calibration = {};
    // The rows that the rotary tables were cut to. 0 if they have the source's length.
    int64_t rotary_rows = 0;
    // The length beyond which the graph takes LongRoPE's long factors. 0 if it never switches.
    int64_t rope_switch = 0;
    // False only in stored bundles that merely copied the source's tokenizer and settings.
    bool completes_chat = true;
    // The target's own options, by key.
    Json of_target = Json::object();

    bool rounds_to_nearest() const { return !calibration || calibration->is_quick; }
    // Null unless a thorough calibration has rounded the matrix.
    const CalibrationRecord::Matrix* CalibrationOf(const std::string& name) const;
    std::string model_file() const { return model_name + ".onnx"; }
    std::string data_file() const { return model_name + "." + data_extension; }
  };

  struct FusedNode {
    std::string name;
    std::string op_type;
    int layer = 0;
    std::string pass;
    std::vector<std::string> source_nodes;
    // The source's tensors that the node's inputs stand for, each with its slot. Tensors that share
    // a slot are joined on their last axis.
    std::vector<std::string> source_inputs;
    std::vector<int> source_input_slots;
    std::vector<std::string> source_outputs;
    std::vector<int> source_output_slots;
    // Whether its last result still lacks the source's bias, which an Add after it has.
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
    // The number of matrices in the blob: 1, or the number of experts, which share the blob in
    // equal parts.
    int64_t matrices = 1;
    // The unpadded size of the second matrix in each expert's part. 0 if there is no second matrix.
    int64_t second_k = 0;
    int64_t second_n = 0;
  };

  struct Partition {
    std::string device;
    std::vector<std::string> nodes;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    uint64_t weight_bytes = 0;
    // The partition's own ONNX file, if the bundle was split.
    std::string file;
  };

  // Empty in bundles from before 0.2.
  std::string npuc_version;
  std::string target;
  // Empty unless the target has strategies, or the user named one.
  std::string strategy;
  Options options;
  std::vector<WrittenFile> files;
  std::vector<FusedNode> nodes;
  std::vector<Blob> blobs;
  std::vector<Partition> partitions;
  // Set for an embedding model or a reranker.
  std::optional<EncoderSetup> encoder;
  // The further top-level keys, such as the target's own.
  Json sections = Json::object();

  bool Lists(std::string_view path) const;
};

// Runs `read`, which takes a target's keys from a manifest. A key that is missing or of the wrong
// type becomes a bad-input error.
Status ReadManifestKeys(absl::FunctionRef<void()> read);

// Without the keys that only some builds use, unless this one does.
Json ToJson(const Manifest::Options& options);

// The text, with a checksum of its own.
std::string ToJson(const Manifest& manifest);
// The size of the listed files and of the manifest itself.
uint64_t BundleBytes(const Manifest& manifest);

StatusOr<Manifest> ParseManifest(std::string_view text);
StatusOr<Manifest> LoadManifest(const fs::path& bundle);
// Whether the text has the checksum that it states.
bool IsIntactManifest(std::string text);

// Whether the folder has a manifest that npuc wrote, be the bundle whole or not.
bool IsBundle(const fs::path& folder);

}  // namespace npuc

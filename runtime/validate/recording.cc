#include "runtime/validate/recording.h"

#include <absl/strings/escaping.h>

#include <random>

#include "partitioner/generation.h"
#include "support/json.h"

namespace npuc {
namespace {

StatusOr<std::string> Base64(const Tensor& tensor) {
  std::string bytes(tensor.byte_size(), '\0');
  NPUC_TRY(tensor.Read(0, WritableBytes(bytes)));
  return absl::Base64Escape(bytes);
}

QuantizedMatrix SeededMatrix(int64_t block_size, bool has_bias) {
  // Two strips of several tiles, so that every stride of the layout shows.
  constexpr int64_t kRows = 512;
  constexpr int64_t kColumns = 128;
  std::mt19937 random(block_size);
  const auto nibbles = [&](int64_t count) {
    std::string bytes(count / 2, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    return Tensor::FromBytes(DType::kUint8, {count / 2}, std::move(bytes));
  };
  const auto floats = [&](int64_t count, float size) {
    std::vector<float> values(count);
    for (float& value : values) value = size * (static_cast<float>(random() % 20001) / 10000 - 1);
    return Tensor::FromFloats(DType::kFloat32, {count}, values);
  };
  const int64_t blocks = kColumns * kRows / block_size;
  return {kRows,
          kColumns,
          block_size,
          nibbles(kRows * kColumns),
          floats(blocks, 0.1F),
          nibbles(blocks),
          has_bias ? floats(kColumns, 2) : Tensor::Filled(DType::kFloat32, {kColumns}, 0)};
}

// Seeded matrices with the bytes that npuc packs them to, for AMD's packer to be held against.
StatusOr<Json> PackerCases(const Manifest& manifest) {
  Json cases = Json::array();
  if (manifest.options.kernels != kV2.name) return cases;
  for (const int64_t block_size : {32, 128}) {
    for (const bool has_bias : {false, true}) {
      const QuantizedMatrix w = SeededMatrix(block_size, has_bias);
      const bool is_used = !has_bias || kV2.PacksBias(block_size) ||
                           manifest.options.attributes.contains("pack_bias");
      Json& entry = cases.emplace_back(Json{{"k", w.k},
                                            {"n", w.n},
                                            {"block_size", block_size},
                                            {"has_bias", has_bias},
                                            {"is_used", is_used}});
      for (const auto& [key, tensor] : {std::pair{"quants", w.quants},
                                        {"scales", w.scales},
                                        {"zero_points", *w.zero_points},
                                        {"bias", *w.bias},
                                        {"packed", kV2.layout.Pack(w, {w.k, w.n})}}) {
        NPUC_ASSIGN(entry[key], Base64(tensor));
      }
    }
  }
  return cases;
}

}  // namespace

StatusOr<std::string> MakeRecording(const Manifest& manifest, const Validation& validation) {
  const Replay& replay = *validation.replay;
  Json logits = Json::array();
  for (const std::vector<float>& row : replay.logits) {
    NPUC_ASSIGN(logits.emplace_back(),
                Base64(Tensor::FromFloats(DType::kFloat32, {std::ssize(row)}, row)));
  }
  NPUC_ASSIGN(Json packer, PackerCases(manifest));
  return DumpJson({{"format_version", 1},
                   {"target", manifest.target},
                   {"strategy", manifest.strategy},
                   {"kernels", manifest.options.kernels},
                   {"tokens", replay.tokens},
                   {"prefill", replay.prefill},
                   {"cpu_errors", replay.errors},
                   {"has_experts", validation.logits->is_median},
                   {"logits", std::move(logits)},
                   {"packer", std::move(packer)}});
}

bool IsRecording(const fs::path& file) {
  const StatusOr<std::string> text = ReadFile(file, kLargestJsonFile);
  const StatusOr<Json> json = text.ok() ? ParseJsonObject(*text) : text.status();
  return json.ok() && json->contains("cpu_errors") && json->contains("logits");
}

}  // namespace npuc

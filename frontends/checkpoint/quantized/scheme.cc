#include "frontends/checkpoint/quantized/scheme.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "support/json.h"

namespace npuc {
namespace {

using Layout = Packing::Layout;

constexpr std::string_view kOnlyWeights = "npuc quantizes nothing but weights";
constexpr std::string_view kNoTransforms = "npuc does not transform activations";

// Refuses the key if it is present with another value than `value`, ignoring case.
void Require(const Keys& keys, std::string_view key, std::string_view value, std::string_view why) {
  if (absl::AsciiStrToLower(keys.Text(key, std::string(value))) != value) keys.Refuse(key, why);
}

void RequireUnset(const Keys& keys, std::initializer_list<std::string_view> names,
                  std::string_view why) {
  for (const std::string_view name : names) {
    if (keys.IsSet(name)) keys.Refuse(name, why);
  }
}

// Calls `visit` with each member of the object under `key`.
void ForEachChild(const Keys& keys, std::string_view key,
                  absl::FunctionRef<void(const Keys&)> visit) {
  const Keys parent = keys.Child(key);
  for (const std::string& name : parent.names()) visit(parent.Child(name));
}

// Adds the size of a group, which is -1 for a whole row, or the [outputs, inputs] of a block.
void AddTileSize(const Keys& keys, std::string_view key, TileSizes& tiles) {
  if (!keys.Has(key)) return;
  if (!keys.json().at(key).is_array()) {
    if (keys.Integer(key) > 0) tiles.inputs.insert(keys.Size(key));
    return;
  }
  const Ints block = keys.Integers(key);
  if (block.size() != 2 || std::ranges::min(block) < 1 || std::ranges::max(block) > 1 << 24)
    return keys.Refuse(key, "it must be two sizes");
  tiles.outputs.insert(block[0]);
  tiles.inputs.insert(block[1]);
}

void AddBits(const Keys& keys, std::string_view key, Packing& packing) {
  const int64_t bits = keys.Integer(key, 4);
  if (packing.layout == Layout::kWordsAcrossColumns && bits != 4)
    return keys.Refuse(key, "npuc reads only 4-bit weights in AWQ's layout");
  if (bits < 2 || bits > 8) return keys.Refuse(key, "npuc reads only integers of 2 to 8 bits");
  packing.bits.insert(static_cast<int>(bits));
}

// For the tools that state `bits` and `group_size`, and under the key `exceptions` those of single
// modules.
QuantizationScheme WithSizes(Packing packing, const Keys& keys, std::string_view exceptions) {
  QuantizationScheme scheme{std::move(packing)};
  AddBits(keys, "bits", *scheme.packing);
  AddTileSize(keys, "group_size", scheme.tiles);
  ForEachChild(keys, exceptions, [&](const Keys& module) {
    // A module that stays float has 16 or 32 bits.
    if (module.Integer("bits", 16) < 16) AddBits(module, "bits", *scheme.packing);
    AddTileSize(module, "group_size", scheme.tiles);
  });
  return scheme;
}

Packing AwqPacking() {
  return {Layout::kWordsAcrossColumns, ".qweight", ".scales", ".qzeros", "", kEvenFirst};
}

Packing GptqPacking(bool lowers_zero_points) {
  Packing packing{Layout::kWordsAlongColumns, ".qweight", ".scales", ".qzeros", ".g_idx"};
  packing.zero_point_fix.added = lowers_zero_points ? 0x11111111U : 0;
  return packing;
}

QuantizationScheme OfAwq(const Keys& keys) {
  for (const char* key : {"version", "format"})
    Require(keys, key, "gemm", "npuc reads only AWQ's gemm layout");
  return WithSizes(AwqPacking(), keys, "dynamic");
}

QuantizationScheme OfGptq(const Keys& keys) {
  Require(keys, "pack_dtype", "int32", "npuc reads only words of int32");
  RequireUnset(keys, {"is_marlin_format", "rotation", "adapter"},
               "npuc reads only plain GPTQ weights");
  const std::string_view key = keys.Has("checkpoint_format") ? "checkpoint_format" : "format";
  const std::string format = keys.Text(key, "gptq");
  if (format != "gptq" && format != "gptq_v2") keys.Refuse(key, "npuc reads only gptq and gptq_v2");
  return WithSizes(GptqPacking(format == "gptq"), keys, "dynamic");
}

QuantizationScheme OfAutoRound(const Keys& keys) {
  RequireUnset(keys, {"rotation_config", "hadamard_config"}, kNoTransforms);
  // Early releases named the layout in `backend`.
  const std::string backend = keys.Text("backend", "");
  const std::string format =
      keys.Text("packing_format", backend.starts_with("auto_round") ? backend : "auto");
  const auto says = [&](std::string_view word) { return absl::StrContains(format, word); };
  if (!format.starts_with("auto") || says("mlx") || says("fake") || says("e5m3"))
    keys.Refuse("packing_format", "npuc reads only the layouts of GPTQ, AWQ, FP8 and FP4");
  const bool lowers_zero_points = format == "auto" || (says("gptq") && !says("gptqmodel"));
  return WithSizes(says("awq") ? AwqPacking() : GptqPacking(lowers_zero_points), keys,
                   "extra_config");
}

QuantizationScheme OfQuark(const Keys& keys) {
  const Keys global = keys.Child("global_quant_config");
  const Keys weight = global.Child("weight");
  RequireUnset(global, {"input_tensors", "output_tensors", "bias"}, kOnlyWeights);
  RequireUnset(keys, {"kv_cache_quant_config", "softmax_quant_spec"}, kOnlyWeights);
  RequireUnset(keys, {"layer_quant_config", "layer_type_quant_config"},
               "npuc reads only one scheme for all layers");
  Require(keys.Child("export"), "weight_format", "real_quantized",
          "npuc reads only real_quantized weights");
  Require(weight, "qscheme", "per_group", "npuc reads only per_group weights");
  const std::string type = weight.Text("dtype");
  if (type != "uint4" && type != "int4")
    weight.Refuse("dtype", "npuc reads only Quark's 4-bit integer weights");
  const std::string method = keys.Child("export").Text("pack_method", "reorder");
  if (method != "reorder" && method != "order")
    keys.Child("export").Refuse("pack_method", "npuc reads only order and reorder");
  const WordFix fix{.flipped = type == "int4" ? 0x88888888U : 0};
  return {Packing{.layout = Layout::kWordsAcrossColumns,
                  .weights = ".weight",
                  .scales = ".weight_scale",
                  .zero_points = ".weight_zero_point",
                  .order = method == "order" ? kInOrder : kEvenFirst,
                  .weight_fix = fix,
                  .zero_point_fix = fix,
                  .needs_zero_points = type == "uint4",
                  .bits = {4}}};
}

// The format of a compressed-tensors model, or of one of its groups.
std::string CompressionFormat(const Keys& keys, const std::string& fallback) {
  constexpr std::string_view kKnown[] = {
      "pack-quantized",       "int-quantized",        "float-quantized", "naive-quantized",
      "nvfp4-pack-quantized", "mxfp4-pack-quantized", "mxfp8-quantized", "mixed-precision"};
  std::string format = keys.Text("format", fallback);
  if (std::ranges::count(kKnown, format) == 0)
    keys.Refuse("format", StrCat("npuc reads only ", absl::StrJoin(kKnown, ", ")));
  return format;
}

QuantizationScheme OfCompressedTensors(const Keys& keys) {
  RequireUnset(keys, {"transform_config"}, kNoTransforms);
  Require(keys.Child("sparsity_config"), "format", "dense", "npuc reads only dense weights");
  const std::string format = CompressionFormat(keys, "pack-quantized");
  Packing packing{Layout::kWordsAlongRows, ".weight_packed", ".weight_scale", ".weight_zero_point",
                  ".weight_g_idx"};
  TileSizes tiles;
  bool has_words = false;
  ForEachChild(keys, "config_groups", [&](const Keys& group) {
    const std::string own = CompressionFormat(group, format);
    const Keys weights = group.Child("weights");
    AddTileSize(weights, "group_size", tiles);
    AddTileSize(weights, "block_structure", tiles);
    if (!group.Has("weights") || weights.Text("type", "int") != "int") return;
    AddBits(weights, "num_bits", packing);
    packing.needs_zero_points &= !weights.Flag("symmetric", true);
    has_words |= own != "int-quantized" && own != "naive-quantized";
  });
  if (has_words) return {packing, tiles};
  // Bytes are decoded like FP8, unless they are known to hold the NPU's own 4 bits.
  if (packing.bits != std::set{4}) return {std::nullopt, tiles};
  packing.layout = Layout::kSignedBytes;
  packing.weights = ".weight";
  return {packing, tiles};
}

QuantizationScheme OfFp8(const Keys& keys) {
  QuantizationScheme scheme;
  AddTileSize(keys, "weight_block_size", scheme.tiles);
  return scheme;
}

QuantizationScheme OfModelOpt(const Keys& keys) {
  const std::string algorithm = absl::AsciiStrToUpper(keys.Text("quant_algo", "FP8"));
  const auto says = [&](std::string_view word) { return absl::StrContains(algorithm, word); };
  if (says("SVD") || !(says("FP8") || says("FP4") || says("INT8") || says("W8A") || says("MIXED")))
    keys.Refuse("quant_algo", "npuc reads only ModelOpt's plain FP8, FP4 and INT8 weights");
  return {};
}

// For the formats that the tensors describe in full.
QuantizationScheme OfTensors(const Keys& /*keys*/) { return {}; }

struct Method {
  std::string_view name;
  QuantizationScheme (*read)(const Keys&);
};

constexpr Method kMethods[] = {
    {"awq", OfAwq},
    {"gptq", OfGptq},
    {"auto-round", OfAutoRound},
    {"quark", OfQuark},
    {"compressed-tensors", OfCompressedTensors},
    {"fp8", OfFp8},
    {"fbgemm_fp8", OfTensors},
    {"modelopt", OfModelOpt},
    {"bitsandbytes", OfTensors},
    {"mxfp4", OfTensors},
};

std::string MethodOf(const Keys& keys) {
  // ModelOpt and early releases of transformers name no method.
  if (keys.Has("quant_algo")) return "modelopt";
  if (keys.IsSet("load_in_4bit") || keys.IsSet("load_in_8bit")) return "bitsandbytes";
  const std::string name = keys.Text("quant_method");
  return name == "intel/auto-round" || name == "auto_round" ? "auto-round" : name;
}

}  // namespace

StatusOr<QuantizationScheme> QuantizationScheme::Of(const Keys& keys) {
  QuantizationScheme scheme;
  if (!keys.json().empty()) {
    const Method* method = std::ranges::find(kMethods, MethodOf(keys), &Method::name);
    if (method != std::end(kMethods)) {
      scheme = method->read(keys);
    } else {
      const auto name = [](std::string* out, const Method& each) { out->append(each.name); };
      keys.Refuse("quant_method",
                  StrCat("npuc reads only the methods ", absl::StrJoin(kMethods, ", ", name)));
    }
  }
  // Every tool's blocks of FP8 have this size, unless the settings name another.
  constexpr int64_t kUsualBlock = 128;
  if (!scheme.packing && scheme.tiles.inputs.empty()) scheme.tiles = {{kUsualBlock}, {kUsualBlock}};
  ABSL_RETURN_IF_ERROR(keys.status());
  return scheme;
}

}  // namespace npuc

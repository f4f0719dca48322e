#include "passes/settings.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "ir/ryzenai_ops.h"
#include "partitioner/generation.h"
#include "support/text.h"

namespace npuc {
namespace {

struct Switch {
  std::string_view key;
  bool Settings::* field;
};

constexpr Switch kSwitches[] = {
    {"npu_jit", &Settings::npu_jit},           {"gpu_jit", &Settings::gpu_jit},
    {"npu_only", &Settings::npu_only},         {"fuse_qkv", &Settings::fuse_qkv},
    {"prune_logits", &Settings::prune_logits}, {"pack_bias", &Settings::pack_bias},
};

std::optional<bool> ParseSwitch(std::string_view text) {
  const std::string word = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  if (word == "true" || word == "yes" || word == "on" || word == "y" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "n" || word == "0") return false;
  return std::nullopt;
}

// AMD's attributes for what npuc does in one way only.
struct Fixed {
  std::string_view key;
  // Null if it makes no difference.
  const char* value;
  std::string_view lacks = {};
};

constexpr Fixed kFixed[] = {
    {"domains", "com.ryzenai", "other domains"},
    {"op_namespaces", "hybrid", "other operator namespaces"},
    {"xclbins", nullptr},
    {"is_bfp16", "", "the bfp16 weights of Ryzen AI 1.6 and earlier; see --kernels"},
    {"lora", "false", "LoRA"},
    {"fuse_mlp", "false", "one blob for gate and up"},
    {"fuse_ssmlp", "false", "SSMLP_FUSE"},
    {"enable_model_hash", "false", "weights shared between models"},
    {"enable_ctrl_pkt", "false", "control packets"},
    {"offload_embedding", "false", "an embedding in the weight file"},
    {"offload_qmoe", "true", "experts apart from the other packed weights; see npu_jit"},
    {"dynamic_shape_list", "", "token fusion or full fusion"},
};

// Whether the cache is fp16, which here follows from npu_only.
constexpr std::string_view kCastCache = "cast_kv_cache";

Status CheckFixed(const Fixed& fixed, std::string_view value) {
  if (!fixed.value || value == fixed.value) return OkStatus();
  const std::optional<bool> on = ParseSwitch(value);
  if (on && on == ParseSwitch(*fixed.value != 0 ? fixed.value : "false")) return OkStatus();
  return BadInput(fixed.key, "=", value, ": npuc does not support ", fixed.lacks);
}

}  // namespace

Status CheckSetting(std::string_view key, std::string_view value) {
  if (const auto* fixed = std::ranges::find(kFixed, key, &Fixed::key); fixed != std::end(kFixed)) {
    return CheckFixed(*fixed, value);
  }
  if (key == ryzenai::kVersion) {
    if (FindGeneration(value)) return OkStatus();
    return BadInput(key, "=", value, ": npuc does not support kernels other than v1 and v2");
  }
  std::vector<std::string> keys = {std::string(kCastCache)};
  for (const Switch& each : kSwitches) keys.emplace_back(each.key);
  if (std::ranges::count(keys, key) == 0) {
    keys.emplace_back(ryzenai::kVersion);
    for (const Fixed& each : kFixed) keys.emplace_back(each.key);
    return BadInput("unknown attribute '", key, "'", DidYouMean(key, keys));
  }
  if (ParseSwitch(value)) return OkStatus();
  return BadInput("attribute ", key, " must be true or false, not '", value, "'");
}

StatusOr<Settings> Settings::Parse(const SettingText& text) {
  Settings settings;
  for (const auto& [key, value] : text) {
    NPUC_TRY(CheckSetting(key, value));
    const auto* known = std::ranges::find(kSwitches, key, &Switch::key);
    if (known != std::end(kSwitches)) settings.*known->field = *ParseSwitch(value);
    if (key == ryzenai::kVersion) settings.kernels = value;
  }
  const auto cast_cache = text.find(std::string(kCastCache));
  if (cast_cache != text.end() && ParseSwitch(cast_cache->second) == settings.npu_only) {
    return BadInput(
        "cast_kv_cache must be the opposite of npu_only: the GPU needs an fp16 cache, and the NPU "
        "alone has a bf16 one");
  }
  return settings;
}

std::map<std::string, bool> Settings::ToMap() const {
  std::map<std::string, bool> map;
  for (const Switch& each : kSwitches) map.emplace(each.key, this->*each.field);
  if (!pack_bias) map.erase("pack_bias");
  return map;
}

}  // namespace npuc

#include "partitioner/kernel_catalog.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>

namespace npuc {
namespace {

using Kind = KernelGroup::Kind;

// A key is a prefix and then numbers, which `fields` names with a letter each: a, b and c are the
// group's own, M counts the tokens, and T those that they attend to.
struct KeyForm {
  Kind kind;
  std::string_view prefix;
  std::string_view fields;
  bool serves = true;
};

constexpr KeyForm kForms[] = {
    {Kind::kMatMul, "mladfmatmulbias_mladf_2x4x4_v1_a16fw3acc16f_", "Mabc"},
    {Kind::kBmm1, "bmm_bmm_v1_trans_a16w16_", "aMcbcT"},
    {Kind::kBmm2, "bmm_bmm_v1_a16w16_", "aMTbTc"},
    {Kind::kSoftmax, "maskedsoftmax_maskedsoftmax_v1_a16_", "aMTb"},
    {Kind::kRope, "mladfmharope_mharope_v1_a16_", "aMb"},
    {Kind::kRope, "mladfmharope_mharope_v1_trans_a16_", "aMb"},
    {Kind::kRope, "mladfmharope_mharope_v1_input_trans_a16_", "aMb"},
    {Kind::kRope, "mladfmharope_mharope_v1_glm_a16_", "aMb", false},
    {Kind::kRope, "mladfmharope_mharope_v1_glm_trans_a16_", "aMb", false},
    {Kind::kRope, "mladfmharope_mharope_v1_glm_input_trans_a16_", "aMb", false},
    {Kind::kRmsNorm, "mladfrmsnorm_rmsnorm_v1_a16_", "Ma"},
    {Kind::kAdd, "mladfadd_mladfadd_v1_a16a16_", "Ma"},
    {Kind::kSilu, "silu_silu_v1_a16_", "Ma"},
    {Kind::kMul, "elwmul_elwmul_v1_a16a16_", "Ma"},
    // No open library has this one. The name follows SiLU's.
    {Kind::kGelu, "gelu_gelu_v1_a16_", "Ma"},
};

std::optional<std::map<char, int64_t>> ParseFields(std::string_view numbers,
                                                   std::string_view fields) {
  const std::vector<std::string_view> parts = absl::StrSplit(numbers, '_');
  if (parts.size() != fields.size()) return std::nullopt;
  std::map<char, int64_t> values;
  for (size_t i = 0; i < parts.size(); ++i) {
    int32_t value = 0;
    if (!absl::SimpleAtoi(parts[i], &value) || value <= 0 || StrCat(value) != parts[i] ||
        values.try_emplace(fields[i], value).first->second != value) {
      return std::nullopt;
    }
  }
  return values;
}

bool IsElementWise(Kind kind) {
  return kind == Kind::kAdd || kind == Kind::kSilu || kind == Kind::kMul;
}

bool IsForAttention(Kind kind) {
  return kind == Kind::kBmm1 || kind == Kind::kBmm2 || kind == Kind::kSoftmax ||
         kind == Kind::kRope;
}

}  // namespace

KernelCatalog::KernelCatalog(std::span<const std::string> keys) {
  for (const std::string& key : keys) Add(key);
}

void KernelCatalog::Add(const std::string& key) {
  const auto* form =
      std::ranges::find_if(kForms, [&](const KeyForm& f) { return key.starts_with(f.prefix); });
  if (form == std::end(kForms)) return;
  auto parsed = ParseFields(std::string_view(key).substr(form->prefix.size()), form->fields);
  if (!parsed) return;
  std::map<char, int64_t>& field = *parsed;
  const int64_t tokens = field['M'];
  if (IsElementWise(form->kind)) {
    by_size_[form->kind][tokens * field['a']].push_back(key);
    return;
  }
  const bool is_square = !field.contains('T') || field['T'] == tokens;
  bins_[{form->kind, {field['a'], field['b'], field['c']}}].push_back(
      {key, is_square && form->serves ? tokens : 0});
  if (form->kind == Kind::kMatMul && tokens == 1) {
    shapes_.try_emplace({field['a'], field['b']}, key);
  }
}

std::optional<KernelShape> KernelCatalog::ShapeFor(KernelShape matrix) const {
  for (const auto& [shape, key] : shapes_) {
    if (shape.k >= matrix.k && shape.n >= matrix.n) return shape;
  }
  return std::nullopt;
}

std::span<const KernelCatalog::Bin> KernelCatalog::BinsOf(KernelGroup group) const {
  if (group.is_matmul()) {
    const KernelShape shape{group.numbers[0], group.numbers[1]};
    // The layout needs whole tiles, and the runtime must choose this very shape for itself.
    if (shape.k % group.numbers[2] != 0 || shape.n % 64 != 0 || !shapes_.contains(shape)) return {};
    group.kind = Kind::kMatMul;
  }
  const auto found = bins_.find(group);
  return found == bins_.end() ? std::span<const Bin>() : found->second;
}

int64_t KernelCatalog::LongestServed(const KernelGroup& group) const {
  if (IsElementWise(group.kind)) return by_size_.contains(group.kind) ? INT64_MAX : 0;
  int64_t longest = 0;
  for (const Bin& bin : BinsOf(group)) longest = std::max(longest, bin.tokens);
  return longest == 0 || IsForAttention(group.kind) ? longest : INT64_MAX;
}

std::vector<std::string> KernelCatalog::KeysFor(const KernelGroup& group, int64_t length) const {
  std::vector<std::string> keys;
  const std::span<const Bin> bins = BinsOf(group);
  for (const Bin& bin : bins) keys.push_back(bin.key);
  // The runtime knows a shape by its bin for one token, which may be of the other group.
  if (group.is_matmul() && !bins.empty() && std::ranges::count(bins, 1, &Bin::tokens) == 0) {
    keys.push_back(shapes_.at({group.numbers[0], group.numbers[1]}));
  }

  // The runtime takes the first bin with enough elements, whatever its width, and any of those that
  // tie. Beyond the largest it combines bins, so then it may ask for each.
  if (const auto sizes = by_size_.find(group.kind); sizes != by_size_.end()) {
    const int64_t width = group.numbers[0];
    const bool combines = length * width > sizes->second.rbegin()->first;
    int64_t smaller = 0;
    for (const auto& [elements, tied] : sizes->second) {
      const int64_t fewest_tokens = std::exchange(smaller, elements) / width + 1;
      if (combines || (fewest_tokens <= length && fewest_tokens * width <= elements)) {
        keys.insert(keys.end(), tied.begin(), tied.end());
      }
    }
  }
  std::ranges::sort(keys);
  return keys;
}

}  // namespace npuc

#include "targets/ryzenai/bins/kernel_catalog.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>

namespace npuc::ryzenai {
namespace {

using Kind = KernelGroup::Kind;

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

// A key is a prefix and then numbers, which `fields` names with a letter each: a, b and c are the
// group's own, M counts the tokens, and T the tokens that they attend to.
struct KernelCatalog::KeyForm {
  Kind kind;
  std::string_view prefix;
  std::string_view fields;
  bool serves = true;
};

KernelCatalog::KernelCatalog(std::span<const std::string> keys, const Generation& generation)
    : generation_(&generation) {
  static constexpr KeyForm kForms[] = {
      {Kind::kMatMul, "mladfmatmulbias_mladf_2x4x4_<v>_<types>_", "Mabc"},
      {Kind::kBmm1, "bmm_bmm_<v>_trans_a16w16_", "aMcbcT"},
      {Kind::kBmm2, "bmm_bmm_<v>_a16w16_", "aMTbTc"},
      {Kind::kSoftmax, "maskedsoftmax_maskedsoftmax_<v>_a16_", "aMTb"},
      {Kind::kRope, "mladfmharope_mharope_<v>_a16_", "aMb"},
      {Kind::kRope, "mladfmharope_mharope_<v>_trans_a16_", "aMb"},
      {Kind::kRope, "mladfmharope_mharope_<v>_input_trans_a16_", "aMb"},
      {Kind::kRope, "mladfmharope_mharope_<v>_glm_a16_", "aMb", false},
      {Kind::kRope, "mladfmharope_mharope_<v>_glm_trans_a16_", "aMb", false},
      {Kind::kRope, "mladfmharope_mharope_<v>_glm_input_trans_a16_", "aMb", false},
      {Kind::kRmsNorm, "mladfrmsnorm_rmsnorm_<v>_a16_", "Ma"},
      {Kind::kAdd, "mladfadd_mladfadd_<v>_a16a16_", "Ma"},
      {Kind::kSilu, "silu_silu_<v>_a16_", "Ma"},
      {Kind::kMul, "elwmul_elwmul_<v>_a16a16_", "Ma"},
      // No open library has a GELU. The name follows SiLU's.
      {Kind::kGelu, "gelu_gelu_<v>_a16_", "Ma"},
  };
  for (const KeyForm& form : kForms) {
    const std::string prefix = absl::StrReplaceAll(
        form.prefix, {{"<v>", generation.name}, {"<types>", generation.matmul_types}});
    for (const std::string& key : keys) {
      if (key.starts_with(prefix)) Add(key, form, std::string_view(key).substr(prefix.size()));
    }
  }
}

void KernelCatalog::Add(const std::string& key, const KeyForm& form, std::string_view numbers) {
  auto parsed = ParseFields(numbers, form.fields);
  if (!parsed) return;
  if (form.serves) kinds_.insert(form.kind);
  std::map<char, int64_t>& field = *parsed;
  const int64_t tokens = field['M'];
  if (IsElementWise(form.kind)) {
    by_size_[form.kind][tokens * field['a']].push_back(key);
    return;
  }
  const bool is_square = !field.contains('T') || field['T'] == tokens;
  bins_[{form.kind, {field['a'], field['b'], field['c']}}].push_back(
      {key, is_square && form.serves ? tokens : 0});
  if (form.kind == Kind::kMatMul && tokens == 1) {
    shapes_.try_emplace({field['a'], field['b']}, key);
  }
}

std::optional<KernelShape> KernelCatalog::ShapeFor(KernelShape matrix, int64_t group) const {
  const auto bins_of = [&](KernelShape shape) {
    return BinsOf({Kind::kMatMul, {shape.k, shape.n, group}});
  };
  const bool group_counts = generation_->selects_within_group;
  if (group_counts && !bins_of(matrix).empty()) return matrix;
  for (const auto& [shape, key] : shapes_) {
    if (shape.k < matrix.k || shape.n < matrix.n) continue;
    if (!group_counts || std::ranges::count(bins_of(shape), 1, &Bin::tokens) > 0) return shape;
  }
  return std::nullopt;
}

bool KernelCatalog::CanCheck(const KernelGroup& group) const {
  return !generation_->guesses_bin_names || group.is_matmul() || kinds_.contains(group.kind);
}

std::span<const KernelCatalog::Bin> KernelCatalog::BinsOf(KernelGroup group) const {
  if (group.is_matmul()) {
    const bool can_be_chosen = generation_->selects_within_group || shapes_.contains(group.shape());
    if (!can_be_chosen || !generation_->layout.Fits(group.shape(), group.numbers[2])) return {};
    group.kind = Kind::kMatMul;
  }
  const auto found = bins_.find(group);
  return found == bins_.end() ? std::span<const Bin>() : found->second;
}

int64_t KernelCatalog::LongestServed(const KernelGroup& group) const {
  if (!CanCheck(group)) return INT64_MAX;
  if (IsElementWise(group.kind)) return by_size_.contains(group.kind) ? INT64_MAX : 0;
  int64_t longest = 0;
  for (const Bin& bin : BinsOf(group)) longest = std::max(longest, bin.tokens);
  return longest == 0 || IsForAttention(group.kind) ? longest : INT64_MAX;
}

std::vector<std::string> KernelCatalog::KeysFor(const KernelGroup& group, int64_t length) const {
  std::vector<std::string> keys;
  const std::span<const Bin> bins = BinsOf(group);
  for (const Bin& bin : bins) keys.push_back(bin.key);
  // The runtime knows a shape by its single-token bin, which may belong to the other group size.
  if (group.is_matmul() && !generation_->selects_within_group && !bins.empty() &&
      std::ranges::count(bins, 1, &Bin::tokens) == 0) {
    keys.push_back(shapes_.at(group.shape()));
  }

  // The runtime takes the first bin with enough elements, whatever its width, and may pick any bin
  // in a tie. Beyond the largest bin it combines bins, and may then ask for any bin.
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

}  // namespace npuc::ryzenai

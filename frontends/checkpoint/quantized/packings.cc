#include "frontends/checkpoint/quantized/packings.h"

#include <algorithm>
#include <numeric>

#include "weights/formats/dequantize.h"
#include "weights/views/band_cache.h"
#include "weights/views/bit_fields.h"
#include "weights/views/matrix_views.h"

namespace npuc {
namespace {

// A matrix of [outputs, inputs], with the quantization tool's groups and input order. Values of up
// to 4 bits stand in pairs, as in MatMulNBits. Wider ones have a byte each.
struct Grouped {
  int bits;
  Tensor quants;
  Tensor scales;
  std::optional<Tensor> zero_points;
};

class GroupedReader {
 public:
  GroupedReader(const Packing& packing, const std::string& module, int64_t n, int64_t k,
                StoredTensors& tensors)
      : packing_(packing), module_(module), n_(n), k_(k), tensors_(tensors), bits_(FindBits()) {}

  StatusOr<Grouped> Read() {
    ABSL_ASSIGN_OR_RETURN(const Tensor scales, ReadScales());
    ABSL_ASSIGN_OR_RETURN(const Tensor quants, ReadQuants());
    Grouped grouped{bits_, quants, scales, std::nullopt};
    const int64_t groups = scales.dims()[1];
    if (packing_.needs_zero_points || Find(packing_.zero_points)) {
      ABSL_ASSIGN_OR_RETURN(grouped.zero_points, ReadZeroPoints(groups));
    } else if (bits_ != 4) {
      grouped.zero_points = Narrowed(Tensor::Filled(DType::kUint8, {n_, groups}, 1 << (bits_ - 1)));
    }
    return grouped;
  }

 private:
  using enum Packing::Layout;

  bool is_by_row() const {
    return packing_.layout == kWordsAlongRows || packing_.layout == kSignedBytes;
  }
  Ints Dims(int64_t outputs, int64_t inputs) const {
    return is_by_row() ? Ints{outputs, inputs} : Ints{inputs, outputs};
  }
  // Transposes a tensor if needed, so that its rows are outputs, or words of outputs.
  Tensor Oriented(const Tensor& tensor) const {
    return is_by_row() ? tensor : Banded(Transposed(tensor));
  }
  static int64_t Words(int64_t count, int bits) { return CeilDiv(count * bits, 32); }

  const StoredTensor* Find(std::string_view suffix) const {
    return tensors_.Find(StrCat(module_, suffix));
  }
  StatusOr<Tensor> TakeWords(std::string_view suffix, const Ints& dims) {
    return tensors_.TakeData(StrCat(module_, suffix), dims, "I32");
  }

  // If no width fits the module's words, gives one against which their shape is then refused.
  int FindBits() const {
    const StoredTensor* stored = Find(packing_.weights);
    for (const int bits : packing_.bits) {
      if (stored && stored->dims == Dims(n_, Words(k_, bits))) return bits;
    }
    return *packing_.bits.begin();
  }

  // Puts values of a byte each into pairs, if they fit.
  Tensor Narrowed(const Tensor& bytes) const {
    if (bits_ > 4) return bytes;
    std::vector<int32_t> low_nibbles(bytes.dims()[1]);
    for (int32_t i = 0; i < std::ssize(low_nibbles); ++i) low_nibbles[i] = 2 * i;
    return PickNibbles(bytes, std::move(low_nibbles));
  }

  // Takes a tensor of [outputs, groups]. A single number, for the whole matrix, is repeated.
  StatusOr<Tensor> TakeByGroup(std::string_view suffix, int64_t groups,
                               std::string_view type = {}) {
    const StoredTensor* stored = Find(suffix);
    const bool is_single = stored && stored->data.element_count() == 1 && groups == 1;
    ABSL_ASSIGN_OR_RETURN(const Tensor data,
                          tensors_.TakeData(StrCat(module_, suffix),
                                            is_single ? stored->dims : Dims(n_, groups), type));
    return is_single ? PickRows(data.Reshaped({1, 1}), std::vector<int32_t>(n_)) : Oriented(data);
  }

  StatusOr<Tensor> TakeSigned(std::string_view suffix, int64_t columns) {
    ABSL_ASSIGN_OR_RETURN(const Tensor bytes, TakeByGroup(suffix, columns, "I8"));
    return Narrowed(WithSignsFlipped(bytes.Viewed(DType::kUint8, bytes.dims()), bits_));
  }

  StatusOr<Tensor> ReadScales() {
    const StoredTensor* stored = Find(packing_.scales);
    return TakeByGroup(packing_.scales,
                       stored && stored->dims.size() == 2
                           ? std::clamp<int64_t>(stored->dims[is_by_row() ? 1 : 0], 1, k_)
                           : 1);
  }

  StatusOr<Tensor> ReadQuants() {
    if (packing_.layout == kSignedBytes) return TakeSigned(packing_.weights, k_);
    if (packing_.layout == kWordsAcrossColumns)
      return ReadAcrossOutputs(packing_.weights, k_, packing_.weight_fix);
    ABSL_ASSIGN_OR_RETURN(const Tensor words,
                          TakeWords(packing_.weights, Dims(n_, Words(k_, bits_))));
    return bits_ == 4 ? WordsAsBytes(Oriented(words))
                      : Narrowed(FieldsOfWords(Oriented(words), bits_, k_));
  }

  StatusOr<Tensor> ReadZeroPoints(int64_t groups) {
    // compressed-tensors packs them only by group and by channel, and at first did not at all.
    const StoredTensor* stored = Find(packing_.zero_points);
    if (stored && stored->type == "I8" && is_by_row() && bits_ % 4 == 0)
      return TakeSigned(packing_.zero_points, groups);
    return ReadAcrossOutputs(packing_.zero_points, groups, packing_.zero_point_fix);
  }

  // Reads [outputs, columns] values from words that each hold those of several outputs.
  StatusOr<Tensor> ReadAcrossOutputs(std::string_view suffix, int64_t columns, WordFix fix) {
    ABSL_ASSIGN_OR_RETURN(const Tensor words, TakeWords(suffix, Dims(Words(n_, bits_), columns)));
    if (bits_ == 4) return Rows(RowsOfWords(Oriented(words), packing_.order, fix), 0, n_);
    const Tensor by_column = is_by_row() ? Banded(Transposed(words)) : words;
    return Narrowed(Banded(Transposed(FieldsOfWords(by_column, bits_, n_, fix.added != 0))));
  }

  const Packing& packing_;
  const std::string& module_;
  int64_t n_;
  int64_t k_;
  StoredTensors& tensors_;
  int bits_;
};

// The quantization group of each input, from the module's group index. Without an index, the groups
// are consecutive.
StatusOr<Ints> ReadGroups(const Packing& packing, const std::string& module, int64_t k,
                          int64_t groups, const TileSizes& tiles, StoredTensors& tensors) {
  const std::string name = StrCat(module, packing.group_index);
  if (packing.group_index.empty() || !tensors.Find(name)) {
    const std::optional<int64_t> size = TileSizes::Choose(tiles.inputs, k, groups);
    if (!size)
      return BadInput("the ", k, " inputs of '", module, "' do not make ", groups, " equal groups");
    Ints group_of(k);
    for (int64_t i = 0; i < k; ++i) group_of[i] = i / *size;
    return group_of;
  }
  ABSL_ASSIGN_OR_RETURN(const StoredTensor* stored, tensors.Take(name, {k}));
  const std::optional<Ints> group_of = stored->data.SmallInts();
  if (!group_of || std::ranges::min(*group_of) < 0 || std::ranges::max(*group_of) >= groups) {
    return BadInput("the tensor '", name, "' must hold integers below ", groups);
  }
  return *group_of;
}

// Sets `block_size` to the largest size at which no block spans two groups, and returns the group
// of each block. Returns nothing if even blocks of 16 inputs would span groups.
std::vector<int32_t> GroupsOfBlocks(const Ints& group_of, int64_t& block_size) {
  for (block_size = 128; block_size >= 16; block_size /= 2) {
    std::vector<int32_t> groups;
    bool fits = true;
    for (int64_t i = 0; i < std::ssize(group_of) && fits; ++i) {
      if (i % block_size == 0) groups.push_back(static_cast<int32_t>(group_of[i]));
      fits = group_of[i] == groups.back();
    }
    if (fits) return groups;
  }
  return {};
}

Tensor Dequantize(const Grouped& grouped, const Ints& group_of) {
  // Groups in any order take a scale for each weight.
  int64_t run = 1;
  const std::vector<int32_t> blocks = GroupsOfBlocks(group_of, run);
  const std::vector<int32_t> sources =
      blocks.empty() ? std::vector<int32_t>(group_of.begin(), group_of.end()) : blocks;
  return DequantizedTiles(grouped.quants, PickColumns(grouped.scales, sources),
                          PickColumns(*grouped.zero_points, sources), 1, blocks.empty() ? 1 : run);
}

}  // namespace

bool Packing::Holds(const std::string& module, const StoredTensors& tensors) const {
  const StoredTensor* stored = tensors.Find(StrCat(module, weights));
  return stored ? !IsActivationType(stored->data.dtype()) : !tensors.Find(module + ".weight");
}

StatusOr<Linear> Packing::Read(const std::string& module, int64_t rows, int64_t columns,
                               const TileSizes& tiles, StoredTensors& tensors) const {
  ABSL_ASSIGN_OR_RETURN(Grouped grouped,
                        GroupedReader(*this, module, rows, columns, tensors).Read());
  const int64_t groups = grouped.scales.dims()[1];
  ABSL_ASSIGN_OR_RETURN(Ints group_of, ReadGroups(*this, module, columns, groups, tiles, tensors));
  if (const std::string shape = module + ".weight_shape"; tensors.Find(shape))
    ABSL_RETURN_IF_ERROR(tensors.Take(shape, {2}).status());
  if (grouped.bits > 4)
    return Linear{module, Dequantize(grouped, group_of), StrCat("INT", grouped.bits)};

  // A block's inputs must be adjacent, so the inputs and the matrix's columns are sorted by group.
  Linear linear{module};
  std::vector<int32_t> sources(columns);
  std::iota(sources.begin(), sources.end(), 0);
  if (!std::ranges::is_sorted(group_of)) {
    std::ranges::stable_sort(sources, {}, [&](int32_t input) { return group_of[input]; });
    std::ranges::sort(group_of);
    linear.input_order = Tensor::FromInts({columns}, Ints(sources.begin(), sources.end()));
  }
  int64_t block_size = 0;
  const std::vector<int32_t> group_of_block = GroupsOfBlocks(group_of, block_size);
  const int64_t blocks = std::ssize(group_of_block);
  if (blocks == 0) return BadInput("the groups of '", module, "' are no multiples of 16 inputs");
  if (linear.input_order || 2 * grouped.quants.dims()[1] != blocks * block_size) {
    sources.resize(blocks * block_size);
    grouped.quants = PickNibbles(grouped.quants, std::move(sources));
  }
  if (blocks != groups || std::ranges::adjacent_find(group_of_block) != group_of_block.end()) {
    grouped.scales = PickColumns(grouped.scales, group_of_block);
    if (grouped.zero_points)
      grouped.zero_points = PickNibbles(*grouped.zero_points, group_of_block);
  }
  linear.blocks = {columns,        rows,
                   block_size,     grouped.quants.Reshaped({rows, blocks, block_size / 2}),
                   grouped.scales, grouped.zero_points};
  return linear;
}

}  // namespace npuc

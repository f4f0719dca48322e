#include "frontends/gguf/tensor_reader.h"

#include <algorithm>

#include "frontends/decoder/tensors.h"
#include "frontends/gguf/settings.h"
#include "ir/analysis/dense.h"
#include "weights/formats/dequantize.h"
#include "weights/formats/ggml_blocks.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"

namespace npuc {
namespace {

class GgufReader final : public RoleReader {
 public:
  GgufReader(StoredTensors& tensors, const Decoder& decoder)
      : tensors_(tensors), decoder_(decoder) {}

  StatusOr<Linear> ReadMatrix(Role role, int64_t layer, int64_t rows, int64_t columns) override {
    Linear linear{NameOf(role, layer)};
    const bool is_tied = role == Role::kHead && !tensors_.Find(linear.name + ".weight");
    const std::string stored = is_tied ? NameOf(Role::kEmbedding, 0) : linear.name;
    ABSL_ASSIGN_OR_RETURN(Blocks blocks, Take(stored + ".weight", {rows, columns}));
    if (!IsTable(role) && tensors_.Find(linear.name + ".bias")) {
      ABSL_ASSIGN_OR_RETURN(linear.bias, TakeVector(linear.name + ".bias", rows));
    }
    if (decoder_.family->gguf.interleaves_qk && !decoder_.ropes.empty() &&
        (role == Role::kQuery || role == Role::kKey)) {
      const std::vector<int32_t> order =
          HalvesFirst(rows, decoder_.sizes.head_size, std::ssize(decoder_.ropes[0].frequencies));
      blocks.rows = PickRows(blocks.rows, order);
      if (linear.bias)
        linear.bias = PickColumns(linear.bias->Reshaped({1, rows}), order).Reshaped({rows});
    }
    ABSL_RETURN_IF_ERROR(Fill(linear, blocks, role, stored));
    return linear;
  }

  StatusOr<Tensor> ReadGain(Role role, int64_t layer, int64_t size) override {
    return TakeVector(NameOf(role, layer) + ".weight", size);
  }

  StatusOr<Tensor> ReadOffset(Role role, int64_t layer, int64_t size) override {
    return TakeVector(NameOf(role, layer) + ".bias", size);
  }

  StatusOr<Tensor> ReadVector(Role role, int64_t layer, int64_t size) override {
    return TakeVector(NameOf(role, layer), size);
  }

  StatusOr<CausalKernel> ReadKernel(Role role, int64_t layer, int64_t channels,
                                    int64_t taps) override {
    ABSL_ASSIGN_OR_RETURN(const Tensor weights,
                          TakeFloats(NameOf(role, layer) + ".weight", {channels, taps}));
    CausalKernel kernel{weights.Reshaped({channels, 1, taps})};
    if (tensors_.Find(NameOf(role, layer) + ".bias")) {
      ABSL_ASSIGN_OR_RETURN(kernel.bias, ReadOffset(role, layer, channels));
    }
    return kernel;
  }

  GateUp LayoutOfExperts(int64_t layer) const override {
    return tensors_.Find(NameOf(Role::kExpertGateUp, layer) + ".weight") ? GateUp::kGateThenUp
                                                                         : GateUp::kApart;
  }

  StatusOr<Linear> ReadExperts(Role role, int64_t layer, int64_t count, int64_t rows,
                               int64_t columns) override {
    Linear linear{NameOf(role, layer)};
    ABSL_ASSIGN_OR_RETURN(const Blocks blocks,
                          Take(linear.name + ".weight", {count, rows, columns}));
    ABSL_RETURN_IF_ERROR(Fill(linear, blocks, role, linear.name, count));
    if (!tensors_.Find(linear.name + ".bias")) return linear;
    ABSL_ASSIGN_OR_RETURN(const Tensor bias, TakeFloats(linear.name + ".bias", {count, rows}));
    linear.bias = bias.Reshaped({count * rows});
    return linear;
  }

  bool PacksGateUp() const override {
    return decoder_.family->mlp.packs_gate_up && !decoder_.family->gguf.splits_gate_up;
  }

  void Discard(Role role, int64_t layer) override { tensors_.Discard(NameOf(role, layer) + "."); }

  // A divisor for each of the RoPE's frequencies. Empty if the file lacks the tensor.
  StatusOr<std::vector<float>> ReadDivisors(const std::string& name, const Rope& rope) {
    if (!tensors_.Find(name)) return std::vector<float>();
    ABSL_ASSIGN_OR_RETURN(const Tensor tensor, TakeVector(name, std::ssize(rope.frequencies)));
    const std::optional<std::vector<float>> divisors = tensor.SmallFloats();
    if (!divisors || std::ranges::min(*divisors) <= 0)
      return BadInput("the tensor '", name, "' must hold positive numbers");
    return *divisors;
  }

 private:
  // A stored tensor as bytes, with one row of blocks for each row of weights.
  struct Blocks {
    Tensor rows;
    const ggml::BlockType* type;
  };

  std::string NameOf(Role role, int64_t layer) const {
    const std::span<const RenamedModule> renamed = decoder_.family->gguf.renamed_tensors;
    const auto found = std::ranges::find(renamed, role, &RenamedModule::role);
    return StrCat(IsInLayer(role) ? StrCat("blk.", layer, ".") : "",
                  found == renamed.end() ? NamesOf(role).gguf : found->module);
  }

  // `blocks` are the `count` matrices of the tensor `stored`.weight.
  Status Fill(Linear& linear, const Blocks& blocks, Role role, const std::string& stored,
              int64_t count = 1) {
    if (!IsTable(role)) linear.blocks = ggml::AsQuantized(blocks.rows, *blocks.type);
    if (!linear.blocks) linear.floats = ggml::Decoded(blocks.rows, *blocks.type);
    if (blocks.type->decode) linear.format = blocks.type->name;
    // NVFP4 has a factor for each matrix, and another for activations, which stay floats here.
    tensors_.TakeIfAny(stored + ".input_scale");
    // Gemma 4's router has the gain of its norm under that name.
    if (role == Role::kRouter || !tensors_.Find(stored + ".scale")) return OkStatus();
    ABSL_ASSIGN_OR_RETURN(const Tensor factors, TakeVector(stored + ".scale", count));
    linear = linear.ScaledRuns(factors);
    return OkStatus();
  }

  // llama.cpp drops and adds axes of size 1, and cuts the gain of Mamba's norm into its groups.
  Ints StoredDims(const std::string& name, const Ints& dims) const {
    const StoredTensor* stored = tensors_.Find(name);
    const bool is_vector = dims.size() == 1 || (dims.size() == 2 && dims[0] == 1);
    return stored && is_vector && stored->dims.size() == 3 - dims.size() &&
                   ElementCount(stored->dims) == ElementCount(dims)
               ? stored->dims
               : dims;
  }

  StatusOr<Blocks> Take(const std::string& name, const Ints& dims) {
    ABSL_ASSIGN_OR_RETURN(const StoredTensor* stored, tensors_.Take(name, StoredDims(name, dims)));
    const ggml::BlockType* type = ggml::FindBlockType(stored->type);
    if (!type->is_readable()) {
      return BadInput("the tensor '", name, "' is ", type->name,
                      ", which npuc does not read; take a file of Q4_0, Q8_0, IQ4_XS or a K type");
    }
    const int64_t rows = ElementCount(dims) / dims.back();
    return Blocks{stored->data.Reshaped({rows, stored->data.element_count() / rows}), type};
  }

  StatusOr<Tensor> TakeFloats(const std::string& name, const Ints& dims) {
    ABSL_ASSIGN_OR_RETURN(const Blocks blocks, Take(name, dims));
    return CastFinite(ggml::Decoded(blocks.rows, *blocks.type), DType::kFloat32).Reshaped(dims);
  }

  StatusOr<Tensor> TakeVector(const std::string& name, int64_t size) {
    return TakeFloats(name, {size});
  }

  StoredTensors& tensors_;
  const Decoder& decoder_;
};

// GGUF files store Llama 3's and LongRoPE's scaling as tensors of divisors.
Status ApplyDivisors(GgufReader& reader, const Keys& keys, Rope& rope) {
  ABSL_ASSIGN_OR_RETURN(const auto divisors, reader.ReadDivisors("rope_freqs.weight", rope));
  ABSL_ASSIGN_OR_RETURN(const auto for_short,
                        reader.ReadDivisors("rope_factors_short.weight", rope));
  ABSL_ASSIGN_OR_RETURN(const auto for_long, reader.ReadDivisors("rope_factors_long.weight", rope));
  rope.Divide(divisors);
  if (for_short.size() != for_long.size())
    return BadInput("it has only one of rope_factors_short and rope_factors_long");
  if (!for_long.empty())
    rope.Switch(for_short, for_long, keys.Size("rope.scaling.original_context_length"));
  return keys.status();
}

}  // namespace

Status ReadGgufTensors(GgufFile& file, Decoder& decoder) {
  GgufReader reader(file.tensors, decoder);
  if (!decoder.ropes.empty())
    ABSL_RETURN_IF_ERROR(ApplyDivisors(reader, SettingsOf(file), decoder.ropes[0]));
  return ReadTensors(reader, decoder);
}

}  // namespace npuc

#include "frontends/checkpoint/tensor_reader.h"

#include <algorithm>
#include <cmath>

#include "frontends/checkpoint/config.h"
#include "frontends/checkpoint/names.h"
#include "frontends/decoder/settings.h"
#include "frontends/decoder/tensors.h"
#include "weights/views/band_cache.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"
#include "weights/views/stored_format.h"

namespace npuc {
namespace {

class CheckpointReader final : public RoleReader {
 public:
  CheckpointReader(const Keys& whole, const Storage& storage, StoredTensors& tensors,
                   const Decoder& decoder)
      : whole_(whole),
        config_(TextConfig(whole_)),
        tensors_(tensors),
        decoder_(decoder),
        family_(*decoder.family),
        storage_(storage),
        packing_(storage.quantization.packing) {}

  StatusOr<Linear> ReadMatrix(Role role, int64_t layer, int64_t rows, int64_t columns) override {
    ABSL_ASSIGN_OR_RETURN(Linear linear, ReadModule(TiedModule(role, layer), role, rows, columns));
    linear.name = Module(role, layer);
    if (!storage_.interleaves_qk || (role != Role::kQuery && role != Role::kKey)) return linear;
    return linear.Picked(
        "", HalvesFirst(rows, decoder_.sizes.head_size, std::ssize(decoder_.ropes[0].frequencies)));
  }

  StatusOr<Tensor> ReadGain(Role role, int64_t layer, int64_t size) override {
    const auto fixed =
        static_cast<float>(SettingReader::OfConfig(config_).Read(family_.attention.query_gain));
    if (fixed > 0 && (role == Role::kQueryNorm || role == Role::kKeyNorm))
      return Tensor::FromFloats(DType::kFloat32, {size},
                                std::vector(size, role == Role::kQueryNorm ? fixed : 1));
    const std::string name = Module(role, layer) + ".weight";
    ABSL_ASSIGN_OR_RETURN(const Tensor stored, tensors_.TakeData(name, {size}));
    if (family_.norms.gain_offset == 0 || role == Role::kDeltaNorm ||
        (role == Role::kFinalNorm && !family_.norms.offsets_final_gain))
      return CastFinite(stored, DType::kFloat32);
    return Mapped(name, stored, [&](float gain) { return gain + family_.norms.gain_offset; });
  }

  StatusOr<Tensor> ReadOffset(Role role, int64_t layer, int64_t size) override {
    ABSL_ASSIGN_OR_RETURN(const Tensor stored,
                          tensors_.TakeData(Module(role, layer) + ".bias", {size}));
    return CastFinite(stored, DType::kFloat32);
  }

  StatusOr<Tensor> ReadVector(Role role, int64_t layer, int64_t size) override {
    const std::string name = Module(role, layer);
    ABSL_ASSIGN_OR_RETURN(const Tensor stored, tensors_.TakeData(name, {size}));
    if (role != Role::kDeltaDecayScale && role != Role::kMambaDecayScale)
      return CastFinite(stored, DType::kFloat32);
    // The systems' expf() differ in the last bit.
    return Mapped(name, stored,
                  [](float logarithm) { return static_cast<float>(-std::exp(double{logarithm})); });
  }

  StatusOr<CausalKernel> ReadKernel(Role role, int64_t layer, int64_t channels,
                                    int64_t taps) override {
    ABSL_ASSIGN_OR_RETURN(const Tensor weights,
                          tensors_.TakeData(Module(role, layer) + ".weight", {channels, 1, taps}));
    CausalKernel kernel{CastFinite(weights, DType::kFloat32)};
    if (HasBias(role)) {
      ABSL_ASSIGN_OR_RETURN(kernel.bias, ReadOffset(role, layer, channels));
    }
    return kernel;
  }

  GateUp LayoutOfExperts(int64_t layer) const override {
    if (family_.checkpoint.interleaves_experts) return GateUp::kAlternating;
    return tensors_.Find(Module(Role::kExpertGateUp, layer)) ? GateUp::kGateThenUp : GateUp::kApart;
  }

  StatusOr<Linear> ReadExperts(Role role, int64_t layer, int64_t count, int64_t rows,
                               int64_t columns) override {
    ABSL_ASSIGN_OR_RETURN(Linear bank, ReadBank(role, layer, count, rows, columns));
    if (role != Role::kExpertDown ||
        family_.experts.companion != ExpertTraits::Companion::kOwnNorms)
      return bank;
    ABSL_ASSIGN_OR_RETURN(const Tensor factors, ReadVector(Role::kExpertFactors, layer, count));
    return bank.ScaledRuns(factors);
  }

  bool PacksGateUp() const override { return family_.mlp.packs_gate_up; }

  void Discard(Role role, int64_t layer) override { tensors_.Discard(Module(role, layer) + "."); }

 private:
  StatusOr<Linear> ReadBank(Role role, int64_t layer, int64_t count, int64_t rows,
                            int64_t columns) {
    const std::string module = Module(role, layer);
    if (!family_.checkpoint.interleaves_experts && !tensors_.Find(module)) {
      std::vector<Linear> experts;
      for (int64_t expert = 0; expert < count; ++expert) {
        ABSL_ASSIGN_OR_RETURN(experts.emplace_back(),
                              ReadModule(ExpertModuleName(module, expert), role, rows, columns));
        if (experts.back().input_order)
          return BadInput(
              "'", experts.back().name,
              "' is grouped in activation order, which a mixture of experts cannot follow");
      }
      return Linear::Stacked(module, experts);
    }
    Linear whole{.name = module, .format = FormatOf(module)};
    ABSL_ASSIGN_OR_RETURN(whole.floats, TakeStackedExperts(module, count, rows, columns));
    if (HasBias(role)) {
      ABSL_ASSIGN_OR_RETURN(const Tensor bias, tensors_.TakeData(module + "_bias", {count, rows}));
      whole.bias = bias.Reshaped({count * rows});
    }
    return whole;
  }
  static StatusOr<Tensor> Mapped(const std::string& name, const Tensor& stored,
                                 absl::FunctionRef<float(float)> map) {
    std::optional<std::vector<float>> values = stored.SmallFloats();
    if (!values) return BadInput("the tensor '", name, "' cannot be read");
    std::ranges::transform(*values, values->begin(), map);
    return CastFinite(Tensor::FromFloats(DType::kFloat32, stored.dims(), *values), DType::kFloat32);
  }

  StatusOr<Linear> ReadModule(const std::string& module, Role role, int64_t rows, int64_t columns) {
    Linear linear{.name = module, .format = FormatOf(module + ".weight")};
    if (packing_ && packing_->Holds(module, tensors_)) {
      ABSL_ASSIGN_OR_RETURN(
          linear, packing_->Read(module, rows, columns, storage_.quantization.tiles, tensors_));
      if (IsTable(role) && linear.input_order)
        return BadInput("the table '", module, "' is grouped in activation order");
      if (IsTable(role)) linear = linear.AsFloats();
    } else if (StoresInputsFirst(family_, module)) {
      ABSL_ASSIGN_OR_RETURN(const Tensor stored,
                            tensors_.TakeData(module + ".weight", {columns, rows}));
      linear.floats = Transposed(stored);
    } else {
      ABSL_ASSIGN_OR_RETURN(linear.floats, tensors_.TakeData(module + ".weight", {rows, columns}));
    }
    if (HasBias(role)) {
      ABSL_ASSIGN_OR_RETURN(linear.bias, tensors_.TakeData(module + ".bias", {rows}));
    }
    return linear;
  }

  // The quantized format that the tensor was decoded from. Empty if it was stored as floats.
  std::string FormatOf(const std::string& name) const {
    const StoredTensor* stored = tensors_.Find(name);
    return stored && IsQuantizedFormat(stored->type) ? stored->type : "";
  }

  StatusOr<Tensor> TakeStackedExperts(const std::string& name, int64_t count, int64_t rows,
                                      int64_t columns) {
    // Blocks of FP4 always run along the inputs.
    const bool has_inputs_first =
        family_.checkpoint.interleaves_experts && !FormatOf(name).ends_with("FP4");
    ABSL_ASSIGN_OR_RETURN(const Tensor stored,
                          tensors_.TakeData(name, has_inputs_first ? Ints{count, columns, rows}
                                                                   : Ints{count, rows, columns}));
    if (!has_inputs_first) return stored.Reshaped({count * rows, columns});
    std::vector<Tensor> experts;
    for (int64_t expert = 0; expert < count; ++expert)
      experts.push_back(Banded(Transposed(
          stored.Slice(expert * rows * columns, rows * columns).Reshaped({columns, rows}))));
    return Tensor::Concat({count * rows, columns}, std::move(experts));
  }

  std::string Module(Role role, int64_t layer) const { return ModuleName(family_, role, layer); }

  // The module that stores the role's matrix. With tied embeddings, a checkpoint may store only the
  // embedding or only the head.
  std::string TiedModule(Role role, int64_t layer) const {
    std::string own = Module(role, layer);
    const auto is_stored = [&](const std::string& module) {
      return tensors_.Find(module + ".weight") ||
             (packing_ && tensors_.Find(StrCat(module, packing_->weights)));
    };
    const bool is_tied = TiesEmbeddings(whole_, family_);
    if (is_stored(own) || !is_tied || (role != Role::kHead && role != Role::kEmbedding)) return own;
    const std::string other = Module(role == Role::kHead ? Role::kEmbedding : Role::kHead, 0);
    return is_stored(other) ? other : own;
  }

  bool HasBias(Role role) const {
    const auto settings = SettingReader::OfConfig(config_);
    switch (role) {
      case Role::kQuery:
      case Role::kKey:
      case Role::kValue:
      case Role::kQkv:
        return settings.Read(family_.attention.qkv_bias);
      case Role::kOutput:
        return settings.Read(family_.attention.output_bias);
      case Role::kGate:
      case Role::kUp:
      case Role::kGateUp:
      case Role::kDown:
      case Role::kSharedUp:
      case Role::kSharedDown:
      case Role::kLatentInput:
      case Role::kLatentOutput:
        return settings.Read(family_.mlp.bias);
      case Role::kRouter:
      case Role::kExpertGateUp:
      case Role::kExpertDown:
        return family_.experts.has_biases;
      case Role::kConvolutionInput:
      case Role::kConvolutionKernel:
      case Role::kConvolutionOutput:
        return config_.Flag("conv_bias");
      case Role::kMambaKernel:
        return config_.Flag("mamba_conv_bias", settings.Read(family_.mamba.kernel_bias));
      case Role::kMambaInput:
      case Role::kMambaOutput:
        return settings.Read(family_.mamba.projection_bias);
      default:
        return false;
    }
  }

  // All of config.json, and its settings for the language model.
  const Keys& whole_;
  Keys config_;
  StoredTensors& tensors_;
  const Decoder& decoder_;
  const Family& family_;
  const Storage& storage_;
  const std::optional<Packing>& packing_;
};

}  // namespace

// A multimodal model that says nothing has a head of its own only if it stores one.
bool TiesEmbeddings(const Keys& whole, const Family& family) {
  constexpr std::string_view kKey = "tie_word_embeddings";
  const bool by_default = family.defaults.ties_embeddings || whole.Has("text_config");
  return whole.Flag(kKey, TextConfig(whole).Flag(kKey, whole.Flag("tie_embedding", by_default)));
}

Status ReadCheckpointTensors(const Keys& whole, const Storage& storage, StoredTensors& tensors,
                             Decoder& decoder) {
  CheckpointReader reader(whole, storage, tensors, decoder);
  ABSL_RETURN_IF_ERROR(whole.status());
  Status read = ReadTensors(reader, decoder);
  ABSL_RETURN_IF_ERROR(whole.status());
  return read;
}

}  // namespace npuc

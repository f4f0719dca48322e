#include "frontends/checkpoint/checkpoint.h"

#include <algorithm>

#include "frontends/checkpoint/adapter.h"
#include "frontends/checkpoint/config.h"
#include "frontends/checkpoint/names.h"
#include "frontends/checkpoint/packings.h"
#include "frontends/checkpoint/safetensors.h"
#include "frontends/checkpoint/unknown_keys.h"
#include "frontends/decoder/settings.h"
#include "support/paths.h"
#include "support/text.h"
#include "weights/cast.h"
#include "weights/matrix_views.h"

namespace npuc {
namespace {

bool TiesEmbeddings(const Keys& whole, const Family& family) {
  constexpr std::string_view kKey = "tie_word_embeddings";
  return whole.Flag(kKey, TextConfig(whole).Flag(kKey, family.defaults.ties_embeddings));
}

StatusOr<StoredTensors> WithPlainNames(const Family& family, const StoredTensors& tensors) {
  StoredTensors renamed;
  for (StoredTensor tensor : tensors.all()) {
    tensor.name = PlainName(family, tensor.name);
    ABSL_RETURN_IF_ERROR(renamed.Add(std::move(tensor)));
  }
  return renamed;
}

class CheckpointReader final : public RoleReader {
 public:
  CheckpointReader(Checkpoint& checkpoint, const Family& family)
      : whole_(checkpoint.config),
        config_(TextConfig(whole_)),
        tensors_(checkpoint.tensors),
        family_(family),
        packing_(Packing::Of(whole_)) {}

  StatusOr<Linear> ReadMatrix(Role role, int64_t layer, int64_t rows, int64_t columns) override {
    const std::string module = TiedModule(role, layer);
    Linear linear;
    const bool is_table = role == Role::kEmbedding || role == Role::kPositions;
    if (packing_ && !is_table && packing_->Holds(module, tensors_)) {
      ABSL_ASSIGN_OR_RETURN(linear, packing_->Read(module, rows, columns, tensors_));
    } else if (StoresInputsFirst(family_, module)) {
      ABSL_ASSIGN_OR_RETURN(const Tensor stored, TakeFloats(module + ".weight", {columns, rows}));
      linear.floats = Transposed(stored);
    } else {
      ABSL_ASSIGN_OR_RETURN(linear.floats, TakeFloats(module + ".weight", {rows, columns}));
    }
    linear.name = Module(role, layer);
    if (HasBias(role)) {
      ABSL_ASSIGN_OR_RETURN(linear.bias, TakeFloats(module + ".bias", {rows}));
    }
    return linear;
  }

  StatusOr<Tensor> ReadGain(Role role, int64_t layer, int64_t size) override {
    const std::string name = Module(role, layer) + ".weight";
    ABSL_ASSIGN_OR_RETURN(const Tensor stored, TakeFloats(name, {size}));
    if (family_.norms.gain_offset == 0) return CastFinite(stored, DType::kFloat32);
    std::optional<std::vector<float>> gain = stored.SmallFloats();
    if (!gain) return BadInput("the tensor '", name, "' cannot be read");
    for (float& value : *gain) value += family_.norms.gain_offset;
    return CastFinite(Tensor::FromFloats(DType::kFloat32, {size}, *gain), DType::kFloat32);
  }

  StatusOr<Tensor> ReadOffset(Role role, int64_t layer, int64_t size) override {
    ABSL_ASSIGN_OR_RETURN(const Tensor stored, TakeFloats(Module(role, layer) + ".bias", {size}));
    return CastFinite(stored, DType::kFloat32);
  }

 private:
  std::string Module(Role role, int64_t layer) const { return ModuleName(family_, role, layer); }

  // The module that stores the role's matrix. With tied embeddings, a checkpoint may store only the
  // embedding or only the head.
  std::string TiedModule(Role role, int64_t layer) const {
    std::string own = Module(role, layer);
    const bool is_stored = tensors_.Find(own + ".weight") ||
                           (packing_ && tensors_.Find(StrCat(own, packing_->weights)));
    const bool is_tied = TiesEmbeddings(whole_, family_);
    if (is_stored || !is_tied || (role != Role::kHead && role != Role::kEmbedding)) return own;
    const std::string other = Module(role == Role::kHead ? Role::kEmbedding : Role::kHead, 0);
    return tensors_.Find(other + ".weight") ? other : own;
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
        return settings.Read(family_.mlp.bias);
      default:
        return false;
    }
  }

  StatusOr<Tensor> TakeFloats(const std::string& name, const Ints& dims) {
    ABSL_ASSIGN_OR_RETURN(const StoredTensor* stored, tensors_.Take(name, dims));
    if (IsActivationType(stored->data.dtype())) return stored->data;
    return BadInput("the tensor '", name, "' is ", stored->type, ", not F32, F16 or BF16");
  }

  // All of config.json, and its settings for the language model.
  const Keys& whole_;
  Keys config_;
  StoredTensors& tensors_;
  const Family& family_;
  std::optional<Packing> packing_;
};

// Whether an unused tensor is harmless. Old releases of transformers saved the RoPE frequencies,
// and GPTQ tools save a bias of zeros for every matrix.
bool ChangesNothing(const Family& family, const StoredTensor& tensor) {
  const auto ends_with = [&](std::string_view suffix) { return tensor.name.ends_with(suffix); };
  return ends_with("rotary_emb.inv_freq") ||
         std::ranges::any_of(family.checkpoint.buffers, ends_with) ||
         (ends_with(".bias") && tensor.data.IsFilledWith(0));
}

bool IsForImages(const StoredTensor* tensor) {
  return tensor->name.find("vision_tower.") != std::string::npos ||
         tensor->name.find("multi_modal_projector.") != std::string::npos;
}

}  // namespace

StatusOr<Checkpoint> Checkpoint::Open(const fs::path& folder, const std::string& single) {
  ABSL_ASSIGN_OR_RETURN(const fs::path path, ResolveInside(folder, "config.json"));
  ABSL_ASSIGN_OR_RETURN(Keys config, Keys::Load(path));
  ABSL_ASSIGN_OR_RETURN(StoredTensors tensors, ReadSafetensors(folder, single));
  return Checkpoint{std::move(config), std::move(tensors)};
}

StatusOr<Decoder> Checkpoint::ReadDecoder(const fs::path& adapter,
                                          std::vector<std::string>& warnings) {
  ABSL_ASSIGN_OR_RETURN(Decoder decoder, ReadSettings(config));
  const Family& family = *decoder.family;
  ABSL_ASSIGN_OR_RETURN(tensors, WithPlainNames(family, tensors));
  if (!adapter.empty()) {
    ABSL_ASSIGN_OR_RETURN(const int count,
                          MergeAdapter(adapter, family, TiesEmbeddings(config, family), tensors));
    warnings.push_back(StrCat("a LoRA adapter is merged into ", Plural(count, "tensor")));
  }
  CheckpointReader reader(*this, family);
  ABSL_RETURN_IF_ERROR(config.status());
  const Status read = ReadTensors(reader, decoder);
  ABSL_RETURN_IF_ERROR(config.status());
  ABSL_RETURN_IF_ERROR(read);

  std::vector<const StoredTensor*> unused = tensors.Unused();
  std::erase_if(unused, [&](const StoredTensor* each) { return ChangesNothing(family, *each); });
  if (config.Has("vision_config") && std::erase_if(unused, IsForImages) > 0) {
    warnings.emplace_back("only the language model is compiled, and not the part that sees images");
  }
  ABSL_RETURN_IF_ERROR(RefuseUnused(unused, family.name));
  WarnOfUnknownKeys("config.json", UnknownKeys(config), warnings);
  return decoder;
}

}  // namespace npuc

#include "frontends/checkpoint/checkpoint.h"

#include <algorithm>

#include "frontends/checkpoint/config.h"
#include "frontends/checkpoint/packings.h"
#include "frontends/checkpoint/safetensors.h"
#include "support/paths.h"
#include "weights/cast.h"

namespace npuc {
namespace {

std::string_view ModuleInLayer(Role role, const Family& family) {
  switch (role) {
    case Role::kAttentionNorm:
      return "input_layernorm";
    case Role::kQuery:
      return "self_attn.q_proj";
    case Role::kKey:
      return "self_attn.k_proj";
    case Role::kValue:
      return "self_attn.v_proj";
    case Role::kQkv:
      return "self_attn.qkv_proj";
    case Role::kQueryNorm:
      return "self_attn.q_norm";
    case Role::kKeyNorm:
      return "self_attn.k_norm";
    case Role::kOutput:
      return "self_attn.o_proj";
    case Role::kPostAttentionNorm:
      return "post_attention_layernorm";
    case Role::kMlpNorm:
      return family.has_post_norms ? "pre_feedforward_layernorm" : "post_attention_layernorm";
    case Role::kGate:
      return "mlp.gate_proj";
    case Role::kUp:
      return "mlp.up_proj";
    case Role::kGateUp:
      return "mlp.gate_up_proj";
    case Role::kDown:
      return "mlp.down_proj";
    default:
      return "post_feedforward_layernorm";
  }
}

class CheckpointReader final : public RoleReader {
 public:
  CheckpointReader(Checkpoint& checkpoint, const Family& family)
      : whole_(checkpoint.config),
        config_(TextConfig(whole_)),
        tensors_(checkpoint.tensors),
        family_(family),
        packing_(Packing::Of(whole_)) {
    // The language model of one that also sees images lies one level further down.
    for (const char* body : {"language_model.model.", "model.language_model."}) {
      if (tensors_.Find(StrCat(body, "norm.weight"))) body_ = body;
    }
  }

  StatusOr<Linear> ReadMatrix(Role role, int64_t layer, int64_t rows, int64_t columns) override {
    const std::string module = TiedModule(role, layer);
    Linear linear;
    if (packing_ && role != Role::kEmbedding && packing_->Holds(module, tensors_)) {
      NPUC_ASSIGN(linear, packing_->Read(module, rows, columns, tensors_));
    } else {
      NPUC_ASSIGN(linear.floats, TakeFloats(module + ".weight", {rows, columns}));
    }
    linear.name = Module(role, layer);
    if (HasBias(role)) {
      NPUC_ASSIGN(linear.bias, TakeFloats(module + ".bias", {rows}));
    }
    return linear;
  }

  StatusOr<Tensor> ReadGain(Role role, int64_t layer, int64_t size) override {
    const std::string name = Module(role, layer) + ".weight";
    NPUC_ASSIGN(const Tensor stored, TakeFloats(name, {size}));
    if (!family_.is_gemma) return CastFinite(stored, DType::kFloat32);
    std::optional<std::vector<float>> gain = stored.SmallFloats();
    if (!gain) return BadInput("the tensor '", name, "' cannot be read");
    for (float& value : *gain) value += 1;
    return CastFinite(Tensor::FromFloats(DType::kFloat32, {size}, *gain), DType::kFloat32);
  }

 private:
  std::string Module(Role role, int64_t layer) const {
    if (role == Role::kEmbedding) return body_ + "embed_tokens";
    if (role == Role::kFinalNorm) return body_ + "norm";
    if (role == Role::kHead)
      return body_.starts_with("language_model.") ? "language_model.lm_head" : "lm_head";
    return StrCat(body_, "layers.", layer, ".", ModuleInLayer(role, family_));
  }

  // Of an embedding and a head that are tied, either may stand for both.
  std::string TiedModule(Role role, int64_t layer) const {
    std::string own = Module(role, layer);
    const bool is_stored = tensors_.Find(own + ".weight") ||
                           (packing_ && tensors_.Find(StrCat(own, packing_->weights)));
    const bool is_tied =
        whole_.Flag("tie_word_embeddings", config_.Flag("tie_word_embeddings", family_.is_gemma));
    if (is_stored || !is_tied || (role != Role::kHead && role != Role::kEmbedding)) return own;
    const std::string other = Module(role == Role::kHead ? Role::kEmbedding : Role::kHead, 0);
    return tensors_.Find(other + ".weight") ? other : own;
  }

  bool HasBias(Role role) const {
    const bool is_qkv = role == Role::kQuery || role == Role::kKey || role == Role::kValue;
    if (family_.biases != Family::Biases::kIfConfigured)
      return is_qkv && family_.biases == Family::Biases::kOnQkv;
    if (is_qkv || role == Role::kOutput) return config_.Flag("attention_bias");
    return (role == Role::kGate || role == Role::kUp || role == Role::kDown) &&
           config_.Flag("mlp_bias");
  }

  StatusOr<Tensor> TakeFloats(const std::string& name, const Ints& dims) {
    NPUC_ASSIGN(const StoredTensor* stored, tensors_.Take(name, dims));
    if (IsActivationType(stored->data.dtype())) return stored->data;
    return BadInput("the tensor '", name, "' is ", stored->type, ", not F32, F16 or BF16");
  }

  const Keys& whole_;
  Keys config_;
  StoredTensors& tensors_;
  const Family& family_;
  std::optional<Packing> packing_;
  std::string body_ = "model.";
};

// Old releases saved the rotary frequencies, and GPTQ tools a bias of zeros for every matrix.
bool ChangesNothing(const StoredTensor* tensor) {
  return tensor->name.ends_with("rotary_emb.inv_freq") ||
         (tensor->name.ends_with(".bias") && tensor->data.IsFilledWith(0));
}

bool IsForImages(const StoredTensor* tensor) {
  return tensor->name.find("vision_tower.") != std::string::npos ||
         tensor->name.find("multi_modal_projector.") != std::string::npos;
}

}  // namespace

StatusOr<Checkpoint> Checkpoint::Open(const fs::path& folder, const std::string& single) {
  NPUC_ASSIGN(const fs::path path, ResolveInside(folder, "config.json"));
  NPUC_ASSIGN(Keys config, Keys::Load(path));
  NPUC_ASSIGN(StoredTensors tensors, ReadSafetensors(folder, single));
  return Checkpoint{std::move(config), std::move(tensors)};
}

StatusOr<Decoder> Checkpoint::ReadDecoder(std::vector<std::string>& warnings) {
  NPUC_ASSIGN(Decoder decoder, ReadSettings(config));
  CheckpointReader reader(*this, *decoder.family);
  NPUC_TRY(config.status());
  const Status read = ReadTensors(reader, decoder);
  NPUC_TRY(config.status());
  NPUC_TRY(read);

  std::vector<const StoredTensor*> unused = tensors.Unused();
  std::erase_if(unused, ChangesNothing);
  if (config.Has("vision_config") && std::erase_if(unused, IsForImages) > 0) {
    warnings.emplace_back("only the language model is compiled, and not the part that sees images");
  }
  NPUC_TRY(RefuseUnused(unused, decoder.family->name));
  return decoder;
}

}  // namespace npuc

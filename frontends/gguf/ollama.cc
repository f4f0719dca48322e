#include "frontends/gguf/ollama.h"

#include <absl/strings/str_replace.h>

#include "frontends/gguf/dialects.h"
#include "frontends/gguf/settings.h"
#include "support/json.h"

namespace npuc {
namespace {

// Edits a copy of a file's metadata. Keys are given without the architecture's prefix.
class Restater {
 public:
  explicit Restater(GgufFile& file)
      : file_(file),
        json_(file.metadata.json()),
        architecture_(file.metadata.Text(kArchitectureKey)) {}

  Status Run() && {
    if (architecture_ == "gptoss") ABSL_RETURN_IF_ERROR(RestateGptOss());
    if (IsOllamasGemma(file_)) CorrectGemma3();
    if (architecture_ == "lfm2") ABSL_RETURN_IF_ERROR(RestateLfm2());
    if (architecture_ == "qwen35")
      ABSL_RETURN_IF_ERROR(RenameTensors({{".ssm_dt$", ".ssm_dt.bias$"}}));
    DropBlanks();
    RenameKeys();
    CompleteSizes();
    file_.metadata = Keys(std::move(json_), file_.metadata.origin());
    return OkStatus();
  }

 private:
  using Renames = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  std::string Full(std::string_view key) const { return StrCat(architecture_, ".", key); }
  bool Has(std::string_view key) const { return json_.contains(Full(key)); }
  Json Get(std::string_view key) const { return json_.value(Full(key), Json()); }
  void SetIfMissing(std::string_view key, Json value) {
    json_.emplace(Full(key), std::move(value));
  }

  // In `renames`, ^ and $ stand for the start and the end of a name.
  Status RenameTensors(Renames renames) {
    StoredTensors renamed;
    for (StoredTensor tensor : file_.tensors.all()) {
      const std::string marked = absl::StrReplaceAll(StrCat("^", tensor.name, "$"), renames);
      tensor.name = marked.substr(1, marked.size() - 2);
      ABSL_RETURN_IF_ERROR(renamed.Add(std::move(tensor)));
    }
    file_.tensors = std::move(renamed);
    return OkStatus();
  }

  // The rows of a matrix, or of each matrix in a stack. Null if the file has no such tensor.
  Json RowsOf(const std::string& name) const {
    const StoredTensor* tensor = file_.tensors.Find(name);
    return tensor && tensor->dims.size() >= 2 ? Json(tensor->dims[tensor->dims.size() - 2])
                                              : Json();
  }

  Status RestateGptOss() {
    const std::string old_prefix = Full("");
    json_[kArchitectureKey] = architecture_ = "gpt-oss";
    for (const std::string& key : file_.metadata.Prefixed(old_prefix).names()) {
      SetIfMissing(key, json_[old_prefix + key]);
      json_.erase(old_prefix + key);
    }
    SetIfMissing("rope.scaling.type", "yarn");
    SetIfMissing("feed_forward_length", RowsOf("blk.0.ffn_gate_exps.weight"));
    json_["tokenizer.ggml.pre"] = "gpt-4o";
    return RenameTensors({{".attn_out.", ".attn_output."},
                          {".attn_sinks$", ".attn_sinks.weight$"},
                          {".ffn_norm.", ".post_attention_norm."}});
  }

  // The 1B model states a cap on its logits that it does not have, and the larger models lack
  // their RoPE's factor. Only the number of layers tells them apart.
  void CorrectGemma3() {
    const Json layers = Get("block_count");
    if (layers == 26) json_.erase(Full("final_logit_softcapping"));
    if (layers == 34 || layers == 48 || layers == 62) SetIfMissing("rope.scaling.factor", 8.0);
    SetIfMissing("rope.global.freq_base", 1e6);
    json_.emplace("tokenizer.ggml.add_space_prefix", false);
  }

  Status RestateLfm2() {
    if (!file_.tensors.Find("output_norm.weight") || file_.tensors.Find("token_embd_norm.weight"))
      return OkStatus();
    // The stated width is the one from before LFM2's adjustment.
    json_[Full("feed_forward_length")] = RowsOf("blk.0.ffn_gate.weight");
    json_["tokenizer.ggml.pre"] = "lfm2";
    return RenameTensors({{"^output_norm.", "^token_embd_norm."}});
  }

  // A setting that config.json lacks is written as 0, or as an empty string.
  void DropBlanks() {
    for (const char* key :
         {"attention.key_length", "attention.value_length", "rope.scaling.type",
          "rope.scaling.factor", "rope.scaling.beta_fast", "rope.scaling.beta_slow",
          "rope.scaling.yarn_beta_fast", "rope.scaling.yarn_beta_slow",
          "rope.scaling.original_context_length"}) {
      if (const Json value = Get(key); value == 0 || value == Json("") || value == "default")
        json_.erase(Full(key));
    }
    if (Get("rope.scaling.mscale") == 1) json_.erase(Full("rope.scaling.mscale"));
  }

  void RenameKeys() {
    for (const auto& [from, to] :
         Renames{{"rope.global.freq_base", "rope.freq_base"},
                 {"rope.local.freq_base", "rope.freq_base_swa"},
                 {"rope.scaling.beta_fast", "rope.scaling.yarn_beta_fast"},
                 {"rope.scaling.beta_slow", "rope.scaling.yarn_beta_slow"},
                 {"rope.scaling.mscale_all_dim", "rope.scaling.yarn_log_multiplier"},
                 {"rope.scaling_beta", "attention.temperature_scale"}}) {
      if (!Has(from)) continue;
      SetIfMissing(to, Get(from));
      json_.erase(Full(from));
    }
  }

  void CompleteSizes() {
    if (const Json width = RowsOf("blk.0.ffn_gate_exps.weight"); !width.is_null())
      SetIfMissing("expert_feed_forward_length", width);
    // Llama's rotated width is written as hidden size / heads, even if the heads have another size.
    if (architecture_ == "llama" && Has("attention.head_dim")) {
      json_[Full("rope.dimension_count")] = Get("attention.head_dim");
      json_.erase(Full("attention.head_dim"));
    }
  }

  GgufFile& file_;
  Json json_;
  std::string architecture_;
};

}  // namespace

Status RestateOllamasDialect(GgufFile& file) {
  Restater restater(file);
  ABSL_RETURN_IF_ERROR(file.metadata.status());
  return std::move(restater).Run();
}

}  // namespace npuc

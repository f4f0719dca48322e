#include "frontends/encoder/modules.h"

#include "frontends/checkpoint/safetensors.h"
#include "frontends/encoder/float_tensors.h"
#include "frontends/keys.h"
#include "support/paths.h"

namespace npuc {
namespace {

bool FileExists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

StatusOr<Keys> KeysIfAny(const fs::path& file) {
  return FileExists(file) ? Keys::Load(file) : Keys(Json::object(), PathText(file));
}

// Classes have moved between Python modules, so only a name's last word counts.
std::string LastWord(const std::string& name) { return name.substr(name.rfind('.') + 1); }

void ReadPooling(const Keys& config, SentenceModules& modules) {
  std::vector<std::string> names;
  if (config.Has("pooling_mode")) {
    names = config.json().at("pooling_mode").is_string() ? std::vector{config.Text("pooling_mode")}
                                                         : config.Texts("pooling_mode");
  } else {
    // In the order in which their results are joined.
    for (const auto& [flag, name] : {std::pair{"cls_token", "cls"},
                                     {"max_tokens", "max"},
                                     {"mean_tokens", "mean"},
                                     {"mean_sqrt_len_tokens", "mean_sqrt_len_tokens"},
                                     {"weightedmean_tokens", "weightedmean"},
                                     {"lasttoken", "lasttoken"}}) {
      if (config.Flag(StrCat("pooling_mode_", flag))) names.emplace_back(name);
    }
  }
  for (const std::string& name : names) {
    const auto* known = std::ranges::find(kPoolingNames, name);
    if (known == std::end(kPoolingNames))
      return config.Refuse("pooling_mode", "npuc does not know that pooling");
    modules.head.poolings.push_back(static_cast<Pooling>(known - kPoolingNames));
  }
  modules.setup.pools_prompt = config.Flag("include_prompt", true);
}

std::string_view ReadDenseActivation(const Keys& config) {
  constexpr std::pair<std::string_view, std::string_view> kKnown[] = {{"Identity", ""},
                                                                      {"Tanh", "Tanh"},
                                                                      {"ReLU", "Relu"},
                                                                      {"GELU", "Gelu"},
                                                                      {"Sigmoid", "Sigmoid"}};
  const std::string name = LastWord(config.Text("activation_function", "Tanh"));
  for (const auto& [in_torch, in_onnx] : kKnown) {
    if (name == in_torch) return in_onnx;
  }
  config.Refuse("activation_function",
                "npuc has only Identity, Tanh, ReLU, GELU and Sigmoid there");
  return "";
}

StatusOr<EncoderHead::Step> ReadWeightedStep(const std::string& type, const fs::path& folder,
                                             const Keys& config) {
  if (!FileExists(folder / "model.safetensors") && FileExists(folder / "pytorch_model.bin")) {
    return BadInput(PathText(folder),
                    " has its weights in a pickle, which npuc does not read; save the model again "
                    "with sentence-transformers");
  }
  ABSL_ASSIGN_OR_RETURN(StoredTensors stored, ReadSafetensors(folder, "model.safetensors"));
  FloatTensors tensors(std::move(stored));
  EncoderHead::Step step = NormalizeStep();
  if (type == "Dense") {
    if (config.Flag("use_residual")) config.Refuse("use_residual", "npuc does not have that");
    Linear linear =
        tensors.Matrix("linear", config.Size("out_features"), config.Size("in_features"));
    linear.name = StrCat(PathText(folder.filename()), ".linear");
    step = DenseStep{ReadDenseActivation(config), std::move(linear)};
  } else {
    step = LayerNormStep{tensors.Norm("norm", config.Size("dimension")), 1e-5};
  }
  ABSL_RETURN_IF_ERROR(config.status());
  ABSL_RETURN_IF_ERROR(Within(tensors.status(), PathText(folder)));
  return step;
}

Status ReadModule(const Keys& entry, const fs::path& root, SentenceModules& modules) {
  const std::string type = LastWord(entry.Text("type"));
  ABSL_RETURN_IF_ERROR(entry.status());
  if (type == "Transformer" || type == "Dropout") return OkStatus();
  const bool is_pooled = !modules.head.poolings.empty();
  const bool reads_pooled = type == "Normalize" || type == "Dense" || type == "LayerNorm";
  if (is_pooled ? !reads_pooled : type != "Pooling" && type != "LogitScore") {
    entry.Refuse(
        "type", "npuc takes a Transformer, then a Pooling, and then Dense, LayerNorm or Normalize");
    return entry.status();
  }
  if (type == "Normalize") {
    modules.head.steps.emplace_back(NormalizeStep());
    return OkStatus();
  }
  ABSL_ASSIGN_OR_RETURN(const fs::path file,
                        ResolveInside(root, StrCat(entry.Text("path", "."), "/config.json")));
  ABSL_ASSIGN_OR_RETURN(const Keys config, Keys::Load(file));
  if (type == "Pooling") {
    ReadPooling(config, modules);
  } else if (type == "LogitScore") {
    for (const char* key : {"true_token_id", "false_token_id"}) {
      if (config.Has(key)) modules.scored_tokens.push_back(static_cast<int32_t>(config.Count(key)));
    }
  } else {
    ABSL_ASSIGN_OR_RETURN(EncoderHead::Step step,
                          ReadWeightedStep(type, file.parent_path(), config));
    modules.head.steps.push_back(std::move(step));
  }
  return config.status();
}

Status ReadModuleList(const fs::path& root, SentenceModules& modules) {
  const fs::path file = root / kModulesFile;
  if (!FileExists(file)) return OkStatus();
  ABSL_ASSIGN_OR_RETURN(const std::string text, ReadFile(file, kMiB));
  ABSL_ASSIGN_OR_RETURN(const Json list, Within(ParseJson(text), PathText(file)));
  if (!list.is_array() || !std::ranges::all_of(list, &Json::is_object))
    return BadInput(PathText(file), " is no list of modules");
  for (const Json& entry : list)
    ABSL_RETURN_IF_ERROR(ReadModule(Keys(entry, PathText(file)), root, modules));
  return OkStatus();
}

}  // namespace

StatusOr<SentenceModules> SentenceModules::Read(const fs::path& root, const fs::path& checkpoint) {
  SentenceModules modules;
  ABSL_RETURN_IF_ERROR(ReadModuleList(root, modules));
  EncoderSetup& setup = modules.setup;

  ABSL_ASSIGN_OR_RETURN(const Keys model, KeysIfAny(root / kSentenceConfigFile));
  setup.ranks = model.Text("model_type", "") == "CrossEncoder";
  const Keys prompts = model.Child("prompts");
  for (const std::string& name : prompts.names()) setup.prompts[name] = prompts.Text(name, "");
  setup.default_prompt = model.Text("default_prompt_name", "");
  if (!setup.default_prompt.empty() && !setup.prompts.contains(setup.default_prompt))
    model.Refuse("default_prompt_name", "there is no such prompt");
  ABSL_RETURN_IF_ERROR(model.status());
  // With no prompt to leave out, the graph needs no second mask.
  setup.pools_prompt |= std::ranges::all_of(std::views::values(setup.prompts), &std::string::empty);

  const fs::path own = checkpoint / kTransformerConfigFile;
  ABSL_ASSIGN_OR_RETURN(const Keys transformer,
                        KeysIfAny(FileExists(own) ? own : root / kTransformerConfigFile));
  setup.max_tokens = transformer.Count("max_seq_length");
  modules.lowercases = transformer.Flag("do_lower_case");
  if (const Keys modalities = transformer.Child("modality_config"); modalities.Has("message")) {
    modules.chat = {modalities.Child("message").Text("format", "flat") != "flat",
                    transformer.Child("processing_kwargs")
                        .Child("chat_template")
                        .Flag("add_generation_prompt")};
  }
  ABSL_RETURN_IF_ERROR(transformer.status());
  return modules;
}

std::vector<std::string> ModulePaths(std::string_view text) {
  std::vector<std::string> paths;
  for (const Json& entry : ParseJson(text).value_or(Json())) {
    const Json* path = FindMember(entry, {"path"});
    if (path && path->is_string() && !path->get<std::string>().empty()) paths.push_back(*path);
  }
  return paths;
}

}  // namespace npuc

#include "exec/genai_adapter.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <array>

#include "exec/genai_library.h"
#include "exec/session.h"
#include "manifests/manifest.h"
#include "support/os/process.h"
#include "support/paths.h"

namespace npuc {
namespace {

class GenaiAdapter final : public RuntimeAdapter {
 public:
  GenaiAdapter(std::shared_ptr<const GenaiLibrary> genai, CObject model, int64_t context_length,
               int64_t rope_switch)
      : RuntimeAdapter(context_length, rope_switch),
        genai_(std::move(genai)),
        model_(std::move(model)) {}

 private:
  StatusOr<std::vector<float>> Prefill(std::span<const int64_t> tokens) override {
    // The old KV cache goes before the new one comes.
    generator_.reset();
    ABSL_ASSIGN_OR_RETURN(
        const CObject parameters,
        CreateObject(*genai_, genai_->create_parameters, genai_->destroy_parameters, model_.get()));
    ABSL_ASSIGN_OR_RETURN(generator_,
                          CreateObject(*genai_, genai_->create_generator, genai_->destroy_generator,
                                       model_.get(), parameters.get()));
    const std::vector<int32_t> ids(tokens.begin(), tokens.end());
    ABSL_RETURN_IF_ERROR(
        genai_->Check(genai_->append_tokens(generator_.get(), ids.data(), ids.size())));
    return FetchLogits();
  }

  // A pipeline would pad an appended token and run it as a prompt. So the runtime is made to choose
  // the token itself, from logits that leave it no other.
  StatusOr<std::vector<float>> Decode(std::span<const int64_t> tokens) override {
    const int64_t token = tokens.back();
    if (token >= std::ssize(logits_))
      return BadInput("the runtime has no logit for the token ", token);
    std::ranges::fill(logits_, -1e4F);
    logits_[token] = 1e4F;
    ABSL_RETURN_IF_ERROR(genai_->Check(genai_->set_logits(generator_.get(), tensor_.get())));
    ABSL_RETURN_IF_ERROR(genai_->Check(genai_->generate_token(generator_.get())));
    const int32_t* chosen = nullptr;
    size_t count = 0;
    ABSL_RETURN_IF_ERROR(genai_->Check(genai_->get_next_tokens(generator_.get(), &chosen, &count)));
    // After LongRoPE's switch, the runtime computes the logits anew before it chooses.
    return count == 1 && *chosen == token ? FetchLogits() : Prefill(tokens);
  }

  StatusOr<std::vector<float>> FetchLogits() {
    logits_ = {};
    ABSL_ASSIGN_OR_RETURN(tensor_, CreateObject(*genai_, genai_->get_logits, genai_->destroy_tensor,
                                                generator_.get()));
    std::array<int64_t, 3> dims{};
    void* data = nullptr;
    ABSL_RETURN_IF_ERROR(
        genai_->Check(genai_->tensor_shape(tensor_.get(), dims.data(), dims.size())));
    ABSL_RETURN_IF_ERROR(genai_->Check(genai_->tensor_data(tensor_.get(), &data)));
    logits_ = {static_cast<float*>(data), static_cast<size_t>(dims.back())};
    return std::vector(logits_.begin(), logits_.end());
  }

  std::shared_ptr<const GenaiLibrary> genai_;
  CObject model_;
  CObject generator_{nullptr, nullptr};
  // The runtime's copy of the latest logits, as fp32 [1, 1, vocabulary], and its elements.
  CObject tensor_{nullptr, nullptr};
  std::span<float> logits_;
};

Json OverlayFor(const Json& config, const GenaiModelSetup& setup,
                std::span<const int64_t> known_tokens) {
  // npuc picks the tokens, so the runtime's own search must change no logit.
  Json overlay = {{"search",
                   {{"do_sample", false},
                    {"num_beams", 1},
                    {"min_length", 0},
                    {"repetition_penalty", 1},
                    {"no_repeat_ngram_size", 0}}}};
  if (!known_tokens.empty()) {
    // The runtime masks its pad token and stops at an end token.
    int64_t unused = 0;
    while (std::ranges::count(known_tokens, unused) > 0) ++unused;
    overlay["model"] = {{"eos_token_id", unused}};
    // A negative pad id is no token, and a model with states finds its padding by it.
    const Json* pad = FindMember(config, {"model", "pad_token_id"});
    if (!pad || !pad->is_number_integer() || *pad >= 0) overlay["model"]["pad_token_id"] = unused;
  }
  if (!setup.cpu_session.empty())
    overlay["model"]["decoder"]["session_options"] = setup.cpu_session;
  return overlay;
}

Status RefuseLibraries(const Json& config, const Json& overlay) {
  const Json settings = config.flatten();
  for (const auto& [key, value] : settings.items()) {
    if ((key.ends_with("_library") || key.ends_with("_path")) &&
        !overlay.contains(Json::json_pointer(key)))
      return BadInput(kGenaiConfigFile, " has ", key, ", and npuc loads no bundle's libraries");
  }
  return OkStatus();
}

StatusOr<int64_t> MaxLengthIn(const Json& config) {
  const Json* length = FindMember(config, {"search", "max_length"});
  if (!length || !length->is_number_integer())
    return BadInput(kGenaiConfigFile, " has no search.max_length");
  return length->get<int64_t>();
}

}  // namespace

StatusOr<std::unique_ptr<LanguageModel>> LoadOnGenai(const GenaiModelSetup& setup,
                                                     const LoadOptions& options) {
  const fs::path folder = fs::absolute(setup.folder);
  ABSL_ASSIGN_OR_RETURN(const std::string text,
                        ReadFile(folder / kGenaiConfigFile, kLargestJsonFile));
  ABSL_ASSIGN_OR_RETURN(const Json stored, Within(ParseJsonObject(text), kGenaiConfigFile));
  const Json overlay = OverlayFor(stored, setup, options.known_tokens);
  ABSL_RETURN_IF_ERROR(RefuseLibraries(stored, overlay));
  ABSL_ASSIGN_OR_RETURN(const int64_t max_length, MaxLengthIn(stored));

  // If the model does not load, a Session may have to run it instead.
  ABSL_RETURN_IF_ERROR(StartOnnxRuntime(options.threads));
  ABSL_ASSIGN_OR_RETURN(auto genai, GenaiLibrary::Acquire());
  ABSL_ASSIGN_OR_RETURN(
      const CObject config,
      CreateObject(*genai, genai->create_config, genai->destroy_config, PathText(folder).c_str()));
  ABSL_RETURN_IF_ERROR(
      genai->Check(genai->overlay_config(config.get(), DumpJson(overlay).c_str())));
  if (!setup.cpu_session.empty())
    ABSL_RETURN_IF_ERROR(genai->Check(genai->clear_providers(config.get())));

  const absl::Cleanup go_back = [before = fs::current_path()] {
    std::error_code ignored;
    fs::current_path(before, ignored);
  };
  if (!setup.working_folder.empty()) fs::current_path(setup.working_folder);
  const MutedStream muted(Stream::kOutput);
  ABSL_ASSIGN_OR_RETURN(
      CObject model, CreateObject(*genai, genai->create_model, genai->destroy_model, config.get()));
  return std::make_unique<GenaiAdapter>(std::move(genai), std::move(model),
                                        max_length - setup.padding, setup.rope_switch);
}

}  // namespace npuc

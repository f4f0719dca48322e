#include "frontends/chat/sampling.h"

#include <absl/strings/str_join.h>

#include <cmath>

namespace npuc {
namespace {

// The settings that a bundle cannot follow, each with its value for "off". A search with several
// beams needs past and present in two buffers, which the NPUs' attention does not take.
const Json& LostSettings() {
  static const Json settings = {{"num_beams", 1},
                                {"num_return_sequences", 1},
                                {"min_p", 0},
                                {"typical_p", 1},
                                {"top_h", 0},
                                {"epsilon_cutoff", 0},
                                {"eta_cutoff", 0},
                                {"penalty_alpha", 0},
                                {"presence_penalty", 0},
                                {"frequency_penalty", 0},
                                {"guidance_scale", 1},
                                {"min_new_tokens", 0},
                                {"mirostat", 0},
                                {"xtc_probability", 0},
                                {"stop_strings", nullptr},
                                {"bad_words_ids", nullptr},
                                {"sequence_bias", nullptr},
                                {"suppress_tokens", nullptr},
                                {"begin_suppress_tokens", nullptr},
                                {"forced_bos_token_id", nullptr},
                                {"forced_eos_token_id", nullptr},
                                {"exponential_decay_length_penalty", nullptr}};
  return settings;
}

bool HasTypeOf(const Json& usual, const Json& value) {
  if (usual.is_boolean()) return value.is_boolean();
  if (!value.is_number() || !(std::abs(value.get<double>()) <= INT32_MAX)) return false;
  return usual.is_number_float() || std::trunc(value.get<double>()) == value.get<double>();
}

}  // namespace

const Json& DefaultSampling() {
  static const Json settings = {{"do_sample", false},
                                {"temperature", 1.0},
                                {"top_k", 50},
                                {"top_p", 1.0},
                                {"repetition_penalty", 1.0},
                                {"no_repeat_ngram_size", 0},
                                {"min_length", 0},
                                {"num_beams", 1},
                                {"num_return_sequences", 1},
                                {"length_penalty", 1.0},
                                {"diversity_penalty", 0.0}};
  return settings;
}

Json SamplingIn(const Json& config) {
  Json sampling = Json::object();
  for (const auto& [key, usual] : DefaultSampling().items()) {
    const Json* value = FindMember(config, {key});
    if (value && !value->is_null()) sampling[key] = *value;
  }
  return sampling;
}

Json ReadSampling(const Json& config, std::string_view file, std::vector<std::string>& warnings) {
  Json sampling = Json::object();
  std::vector<std::string> lost;
  for (const auto& [key, value] : config.items()) {
    if (value.empty()) continue;
    if (const Json* off = FindMember(LostSettings(), {key})) {
      if (value != *off) lost.push_back(key);
    } else if (const Json* usual = FindMember(DefaultSampling(), {key})) {
      if (!HasTypeOf(*usual, value)) {
        lost.push_back(key);
      } else {
        sampling[key] = usual->is_number_integer() ? Json(value.get<int64_t>()) : value;
      }
    }
  }
  if (!lost.empty()) {
    warnings.push_back(StrCat("onnxruntime-genai will not follow these settings of ", file, ": ",
                              absl::StrJoin(lost, ", ")));
  }
  return sampling;
}

}  // namespace npuc

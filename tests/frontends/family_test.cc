#include <catch2/generators/catch_generators.hpp>

#include <algorithm>
#include <map>

#include "frontends/checkpoint/config.h"
#include "frontends/decoder/graph.h"
#include "frontends/decoder/tensors.h"
#include "support/json.h"
#include "tests/testing/testing.h"

namespace npuc::testing {
namespace {

// The decoder of a config.json with small sizes and the members of `extra`.
StatusOr<Decoder> Configured(std::string_view type, const Json& extra = Json::object()) {
  Json config = {
      {"model_type", type},      {"num_hidden_layers", 6},   {"hidden_size", 64},
      {"intermediate_size", 96}, {"num_attention_heads", 4}, {"num_key_value_heads", 2},
      {"head_dim", 16},          {"vocab_size", 32},         {"max_position_embeddings", 8}};
  config.update(extra);
  return ReadSettings(Keys(std::move(config), "config.json"));
}

const SelfAttention& AttentionOf(const Decoder& decoder, int layer = 0) {
  return *decoder.layers[layer].attention();
}

Ints WindowsOf(const Decoder& decoder) {
  Ints windows;
  for (int layer = 0; layer < decoder.sizes.layers; ++layer)
    windows.push_back(AttentionOf(decoder, layer).window);
  return windows;
}

// Gives tensors of zeros, and records the rows that were asked for each role.
class ZeroReader final : public RoleReader {
 public:
  StatusOr<Linear> ReadMatrix(Role role, int64_t /*layer*/, int64_t rows,
                              int64_t columns) override {
    rows_of[role] = rows;
    return Linear{
        std::string(NamesOf(role).gguf),
        Tensor::FromFloats(DType::kFloat32, {rows, columns}, std::vector<float>(rows * columns))};
  }

  StatusOr<Tensor> ReadGain(Role role, int64_t /*layer*/, int64_t size) override {
    rows_of[role] = size;
    return Tensor::FromFloats(DType::kFloat32, {size}, std::vector<float>(size));
  }

  StatusOr<Tensor> ReadOffset(Role role, int64_t layer, int64_t size) override {
    return ReadGain(role, layer, size);
  }

  StatusOr<Tensor> ReadVector(Role role, int64_t layer, int64_t size) override {
    return ReadGain(role, layer, size);
  }

  StatusOr<CausalKernel> ReadKernel(Role role, int64_t layer, int64_t channels,
                                    int64_t taps) override {
    return CausalKernel{ReadGain(role, layer, channels * taps)->Reshaped({channels, 1, taps})};
  }

  bool PacksGateUp() const override { return true; }
  GateUp LayoutOfExperts(int64_t /*layer*/) const override { return GateUp::kApart; }

  StatusOr<Linear> ReadExperts(Role role, int64_t layer, int64_t count, int64_t rows,
                               int64_t columns) override {
    return ReadMatrix(role, layer, count * rows, columns);
  }

  void Discard(Role /*role*/, int64_t /*layer*/) override {}

  std::map<Role, int64_t> rows_of;
};

TEST_CASE("a family is found by each of its names, and never by an empty name") {
  const Family* gemma = FindFamily("gemma3_text", &Family::name);
  REQUIRE(gemma);
  CHECK(FindFamily("gemma3", &Family::gguf_name) == gemma);
  CHECK(Must(Configured("gemma3")).family == gemma);
  CHECK_FALSE(FindFamily("", &Family::gguf_name));
  CHECK_FALSE(Configured("").ok());
}

TEST_CASE("a family's pattern says which layers have the window") {
  const Json window = {{"sliding_window", 4}};
  CHECK(WindowsOf(Must(Configured("llama", window))) == Ints{0, 0, 0, 0, 0, 0});
  CHECK(WindowsOf(Must(Configured("mistral", window))) == Ints{4, 4, 4, 4, 4, 4});
  CHECK(WindowsOf(Must(Configured("gemma2", window))) == Ints{4, 0, 4, 0, 4, 0});
  CHECK(WindowsOf(Must(Configured("gemma3_text", window))) == Ints{4, 4, 4, 4, 4, 0});
  Json qwen = {{"sliding_window", 4}, {"max_window_layers", 4}};
  CHECK(WindowsOf(Must(Configured("qwen2", qwen))) == Ints{0, 0, 0, 0, 0, 0});
  qwen["use_sliding_window"] = true;
  CHECK(WindowsOf(Must(Configured("qwen2", qwen))) == Ints{0, 0, 0, 0, 4, 4});
}

TEST_CASE("a setting has an effect only in a family that names its key") {
  const Json extra = {{"embedding_multiplier", 12},
                      {"attention_multiplier", 0.5},
                      {"query_pre_attn_scalar", 64},
                      {"", 3}};
  const Decoder llama = Must(Configured("llama", extra));
  CHECK(llama.embedding_multiplier == 1);
  CHECK(AttentionOf(llama).scale == 0.25);
  const Decoder granite = Must(Configured("granite", extra));
  CHECK(granite.embedding_multiplier == 12);
  CHECK(AttentionOf(granite).scale == 0.5);
  const Decoder gemma = Must(Configured("gemma2", extra));
  CHECK(gemma.embedding_multiplier == 8);
  CHECK(AttentionOf(gemma).scale == 0.125);
}

TEST_CASE("null turns a soft cap off, and a missing key gives the family's cap") {
  const Decoder decoder = Must(Configured("gemma2", {{"final_logit_softcapping", nullptr}}));
  CHECK(decoder.logit_cap == 0);
  CHECK(AttentionOf(decoder).score_cap == 50);
}

TEST_CASE("packed matrices are read once and cut into their parts") {
  Decoder decoder = Must(Configured("phi3"));
  ZeroReader reader;
  Must(ReadTensors(reader, decoder));
  CHECK(reader.rows_of.at(Role::kQkv) == 64 + 32 + 32);
  CHECK(reader.rows_of.at(Role::kGateUp) == 2 * 96);
  CHECK_FALSE(reader.rows_of.contains(Role::kQuery));
  Ints rows;
  const SelfAttention& attention = AttentionOf(decoder);
  const auto& mlp = std::get<GatedMlp>(decoder.layers[0].feed_forward->part);
  for (const Linear* matrix : {&attention.query, &attention.key, &attention.value,
                               &attention.output, &mlp.gate, &mlp.up, &mlp.down})
    rows.push_back(matrix->floats->dims()[0]);
  CHECK(rows == Ints{64, 32, 32, 64, 96, 96, 64});
}

TEST_CASE("GPT-2 has keys of its own for its sizes and its attention's scale") {
  Json config = {{"n_layer", 2}, {"n_embd", 64}, {"n_head", 4}};
  const Decoder usual = Must(Configured("gpt2", config));
  CHECK(usual.sizes.intermediate == 256);
  CHECK(usual.sizes.kv_heads == 4);
  CHECK(usual.ropes.empty());
  CHECK(AttentionOf(usual, 1).scale == 0.25);
  config["scale_attn_by_inverse_layer_idx"] = true;
  CHECK(AttentionOf(Must(Configured("gpt2", config)), 1).scale == 0.125);
  config["scale_attn_weights"] = false;
  CHECK(AttentionOf(Must(Configured("gpt2", config)), 1).scale == 0.5);
  config["add_cross_attention"] = true;
  CHECK(Configured("gpt2", config).status().message() ==
        "config.json: add_cross_attention is true, but npuc has no cross attention");
}

TEST_CASE("the graph has the norms of a layer's parts, and needs no family") {
  const auto [type, norms_per_layer] = GENERATE(table<std::string, int>({{"llama", 2},
                                                                         {"qwen3", 4},
                                                                         {"gemma2", 4},
                                                                         {"gemma3_text", 6},
                                                                         {"olmo2", 4},
                                                                         {"qwen3_moe", 4},
                                                                         {"lfm2", 4}}));
  Decoder decoder = Must(Configured(type));
  ZeroReader reader;
  Must(ReadTensors(reader, decoder));
  decoder.family = nullptr;
  const Model model = BuildDecoderGraph(decoder);
  const auto is_norm = [](const Node* node) { return node->op_type.ends_with("Normalization"); };
  CHECK(std::ranges::count_if(model.graph->nodes(), is_norm) == 6 * norms_per_layer + 1);
}

TEST_CASE("Gemma 4's sizes may be stated for each layer") {
  Json own = {{"05", {{"head_dim", 32}, {"num_key_value_heads", 1}}}};
  const StatusOr<Decoder> decoder = Configured("gemma4_text", {{"per_layer_config", own}});
  REQUIRE(decoder.ok());
  CHECK(AttentionOf(*decoder, 4).head_size == 16);
  CHECK(AttentionOf(*decoder, 5).head_size == 32);
  CHECK(AttentionOf(*decoder, 5).kv_heads == 1);
  CHECK(decoder->ropes[0].frequencies.size() == 16);

  const auto refuses = [&](std::string_view type, std::string_view key) {
    const Status status = Configured(type, {{"per_layer_config", own}}).status();
    return status.message().find(key) != std::string_view::npos;
  };
  CHECK(refuses("llama", "05.head_dim"));
  own["02"] = {{"head_dim", 8}};
  CHECK(refuses("gemma4_text", "02.head_dim"));
  own["02"] = {{"skip", Json::array({"mlp"})}};
  CHECK(refuses("gemma4_text", "02.skip"));
}

}  // namespace
}  // namespace npuc::testing

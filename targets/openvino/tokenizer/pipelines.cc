#include "targets/openvino/tokenizer/pipelines.h"

#include "frontends/tokenizer/lower.h"
#include "targets/openvino/tokenizer/decoder_steps.h"

namespace npuc::openvino {

TokenMap AddedTokensOf(const TokenizerPipeline& pipeline) {
  TokenMap map;
  for (const AddedToken& token : pipeline.added_tokens) map.Add(token.text, token.id);
  return map;
}

std::string PairTemplateOf(const TokenizerPipeline& pipeline) {
  std::vector<int32_t> single = pipeline.prefix;
  single.push_back(PairPart::kText);
  single.insert(single.end(), pipeline.suffix.begin(), pipeline.suffix.end());
  Json json = {{"single", {{"ids", single}}}};
  for (const auto& [id, type] : pipeline.pair) {
    json["pair"]["ids"].push_back(id);
    json["pair"]["type_ids"].push_back(type);
  }
  return json.dump();
}

Batching FitToEncoder(const EncoderSetup& setup, int64_t length, bool takes_token_types,
                      TokenizerPipeline& pipeline) {
  if (!setup.frames.empty()) {
    pipeline.prefix.clear();
    pipeline.suffix.clear();
    pipeline.pair = TokenizerPipeline().pair;
  }
  return {.pads_right = true,
          .gives_token_types = takes_token_types,
          .longest = static_cast<int32_t>(length - std::ssize(pipeline.prefix) -
                                          std::ssize(pipeline.suffix))};
}

StatusOr<TextPipelines> LowerBothWays(const FileSet& files) {
  ABSL_ASSIGN_OR_RETURN(TokenizerJson source, ReadTokenizerJson(files));
  TextPipelines pipelines;
  ABSL_ASSIGN_OR_RETURN(pipelines.tokenizer, LowerTokenizer(source));
  ABSL_RETURN_IF_ERROR(WithinTokenizerJson([&]() -> Status {
    ABSL_ASSIGN_OR_RETURN(pipelines.detokenizer,
                          LowerDecoder(source.settings, std::move(source.vocabulary),
                                       pipelines.tokenizer.added_tokens));
    return OkStatus();
  }));
  return pipelines;
}

}  // namespace npuc::openvino

#include "targets/openvino/tokenizer/decoder_steps.h"

#include <absl/strings/str_replace.h>

#include <algorithm>

#include "frontends/chat/byte_tokens.h"
#include "frontends/tokenizer/pcre.h"
#include "frontends/tokenizer/text_steps.h"

namespace npuc::openvino {
namespace {

class DecoderLowering {
 public:
  explicit DecoderLowering(std::vector<std::string> tokens) : tokens_(std::move(tokens)) {}

  Status Add(const Json& step, const std::string& type) {
    if (type == "Fuse") {
      is_joined_ = true;
      return OkStatus();
    }
    return is_joined_ ? AddOnText(step, type) : ApplyToTokens(step, type);
  }

  DetokenizerPipeline Finish() && {
    for (const std::string& token : tokens_) pipeline_.tokens.Add(token);
    return std::move(pipeline_);
  }

 private:
  Status ApplyToTokens(const Json& step, const std::string& type) {
    if (type == "ByteLevel") {
      for (std::string& token : tokens_) token = DecodeByteLevel(token).value_or(token);
      is_joined_ = true;
    } else if (type == "ByteFallback") {
      for (std::string& token : tokens_) {
        if (const std::optional<char> byte = FallbackByte(token)) token = *byte;
      }
    } else if (type == "Replace" && step.at("pattern").contains("String")) {
      ReplaceInTokens(step.at("pattern").at("String"), step.at("content"));
    } else if (type == "Metaspace") {
      ReplaceInTokens(step.at("replacement"), " ");
      // `tokenizers` drops every marker in the first token, and the IR only the first marker.
      if (PrependScheme(step) != "never") Remove("\\A ");
    } else {
      return UnsupportedStep();
    }
    return OkStatus();
  }

  Status AddOnText(const Json& step, const std::string& type) {
    if (type == "Replace") {
      ABSL_ASSIGN_OR_RETURN(pipeline_.steps.emplace_back(), LowerReplace(step));
      return OkStatus();
    }
    if (type != "Strip") return UnsupportedStep();
    const std::string content = Pcre::Literal(step.at("content").get<std::string>());
    const auto up_to = [&](int64_t count) {
      constexpr int64_t kMostRepeats = 65535;
      return StrCat("(?:", content, "){1,", std::min(count, kMostRepeats), "}");
    };
    if (const int64_t count = step.at("start"); count > 0) Remove("\\A" + up_to(count));
    if (const int64_t count = step.at("stop"); count > 0) Remove(up_to(count) + "\\z");
    return OkStatus();
  }

  void ReplaceInTokens(const std::string& from, const std::string& to) {
    for (std::string& token : tokens_) absl::StrReplaceAll({{from, to}}, &token);
  }

  void Remove(std::string pattern) {
    pipeline_.steps.push_back({TextStep::Kind::kReplace, std::move(pattern)});
  }

  std::vector<std::string> tokens_;
  // Whether the steps so far have made one text of the tokens.
  bool is_joined_ = false;
  DetokenizerPipeline pipeline_;
};

}  // namespace

StatusOr<DetokenizerPipeline> LowerDecoder(const Json& settings,
                                           std::vector<std::string> vocabulary,
                                           std::span<const AddedToken> added_tokens) {
  if (settings.value("decoder", Json()).is_null()) return BadInput("it has no decoder");
  std::vector<int32_t> special_ids;
  for (const AddedToken& token : added_tokens) {
    if (token.id >= std::ssize(vocabulary)) vocabulary.resize(token.id + 1);
    vocabulary[token.id] = token.content;
    if (token.is_special) special_ids.push_back(token.id);
  }
  DecoderLowering lowering(std::move(vocabulary));
  ABSL_RETURN_IF_ERROR(ForEachStep(
      settings, "decoder", "decoders",
      [&](const Json& step, const std::string& type) { return lowering.Add(step, type); }));
  DetokenizerPipeline pipeline = std::move(lowering).Finish();
  std::ranges::sort(special_ids);
  pipeline.special_ids = std::move(special_ids);
  return pipeline;
}

}  // namespace npuc::openvino

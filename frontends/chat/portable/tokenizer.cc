#include "frontends/chat/portable/tokenizer.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "frontends/chat/portable/word_patterns.h"
#include "frontends/chat/templates.h"
#include "frontends/chat/tokenizer_files.h"
#include "frontends/chat/tokenizer_steps.h"
#include "frontends/chat/word_splits.h"
#include "support/json_scan.h"

namespace npuc {
namespace {

class TokenizerRewriter {
 public:
  TokenizerRewriter(FileSet& files, TokenizerSteps steps, Json config, Json overrides,
                    std::vector<std::string>& warnings)
      : files_(files),
        steps_(std::move(steps)),
        config_(std::move(config)),
        overrides_(std::move(overrides)),
        warnings_(warnings) {}

  Status Run() && {
    const Json given = overrides_;
    for (const char* role : {"bos_token", "eos_token", "unk_token", "pad_token"}) {
      // onnxruntime-genai does not read special_tokens_map.json.
      ABSL_ASSIGN_OR_RETURN(const std::string text, SpecialText(files_, role));
      if (!text.empty() && config_.value(role, Json()).is_null()) overrides_[role] = text;
    }
    for (const Json& step : steps_.normalizers) {
      if (!Has(step, "type", "NFC") && !IsAboutSpaceMarks(step)) WarnOfSkipping("normalizer", step);
    }
    ABSL_RETURN_IF_ERROR(steps_.MarksSpaces() ? RewriteSentencePiece() : RewriteByteLevel());
    if (overrides_ != given) files_.Put(kGenaiTokenizerConfigFile, DumpJson(overrides_));
    return steps_.MarksSpaces() ? ListMergesAsPairs() : OkStatus();
  }

 private:
  void Warn(std::string_view fault) {
    warnings_.push_back(StrCat("onnxruntime-genai ", fault,
                               " of tokenizer.json, so its tokens may not be the model's"));
  }

  void WarnOfSkipping(std::string_view part, const Json& step) {
    Warn(StrCat("skips the ", part, " ", step.value("type", Json()).dump()));
  }

  // onnxruntime-genai follows just the Splits by a pattern. With none, it takes GPT-2's pattern.
  Status RewriteByteLevel() {
    const std::vector<Json>& given = steps_.pre_tokenizers;
    if (given.empty() || !std::ranges::any_of(given, [](const Json& step) {
          return Has(step, "type", "ByteLevel");
        }))
      return OkStatus();
    std::vector<Json> steps;
    for (Json step : given) {
      const Json* pattern = FindMember(step, {"pattern", "Regex"});
      if (Has(step, "type", "Digits")) {
        steps.push_back(
            Known(SplitBy(Has(step, "individual_digits", true) ? R"(\p{N})" : R"(\p{N}+)")));
      } else if (Has(step, "type", "Split") && pattern && pattern->is_string()) {
        steps.push_back(Known(step));
      } else if (!Has(step, "type", "ByteLevel")) {
        WarnOfSkipping("pre-tokenizer", step);
        steps.push_back(step);
      } else if (Has(step, "add_prefix_space", true)) {
        Warn("skips the add_prefix_space");
        steps.push_back(step);
      } else {
        if (given.size() > 1 && !Has(step, "use_regex", false)) {
          steps.push_back(SplitBy(kGpt2Words));
          step["use_regex"] = false;
        }
        steps.push_back(step);
      }
    }
    if (steps == given) return OkStatus();
    return PutTokenizerMember("pre_tokenizer", {{"type", "Sequence"}, {"pretokenizers", steps}},
                              files_);
  }

  Json Known(Json split) {
    Json& pattern = split["pattern"]["Regex"];
    const KnownPattern known = RespellPattern(pattern.get<std::string>(), has_cut_numbers_);
    has_cut_numbers_ |= known.text == R"(\p{N})" || known.text == R"(\p{N}{1,3})";
    pattern = known.text;
    if (!known.unknown.empty()) Warn(StrCat("cannot read '", known.unknown, "' in a pattern"));
    if (!Has(split, "behavior", "Isolated") && !Has(split, "invert", true))
      Warn(StrCat("skips the behavior ", split.value("behavior", Json()).dump(), " of a pattern"));
    return split;
  }

  // onnxruntime-genai reads neither the normalizer nor Metaspace. It tells SentencePiece by the
  // decoder, and then puts a space before each stretch of text between added tokens, or before
  // none.
  Status RewriteSentencePiece() {
    ABSL_ASSIGN_OR_RETURN(const std::string chat_template, FindChatTemplate(files_));
    const SpacePrefix prefix = steps_.Prefix();
    // A chat starts with a marker, so that none of its stretches is the first.
    const bool wants_prefix =
        prefix != SpacePrefix::kNever && (prefix != SpacePrefix::kFirst || chat_template.empty());
    ABSL_RETURN_IF_ERROR(RewriteDecoder(wants_prefix));

    if (prefix == SpacePrefix::kEachUnlessSpace)
      ABSL_RETURN_IF_ERROR(SwallowSpacesAfterMarkers(chat_template));
    // Any other class first cuts the text by Llama 3's pattern, which SentencePiece does not do.
    if (absl::StartsWith(config_.value("tokenizer_class", Json()).dump(), "\"Gemma"))
      return OkStatus();
    overrides_["tokenizer_class"] = "GemmaTokenizer";
    if (!config_.contains("add_bos_token")) overrides_["add_bos_token"] = steps_.adds_begin;
    return OkStatus();
  }

  // A step within a Sequence of its own is hidden from onnxruntime-genai, and a Strip of nothing is
  // only a sign to it.
  Status RewriteDecoder(bool wants_prefix) {
    if (steps_.decoders.empty() ||
        (steps_.GenaiMarksSpaces() && steps_.GenaiAddsPrefix() == wants_prefix))
      return OkStatus();
    std::vector<Json> steps;
    for (Json step : steps_.decoders) {
      if (Has(step, "type", "Metaspace")) {
        if (!step.contains("prepend_scheme"))
          step["prepend_scheme"] = Has(step, "add_prefix_space", false) ? "never" : "always";
        step.erase("add_prefix_space");
      }
      const bool must_hide = !wants_prefix && SuggestsPrefix(step);
      steps.push_back(must_hide ? Json{{"type", "Sequence"}, {"decoders", Json::array({step})}}
                                : step);
    }
    if (wants_prefix && std::ranges::none_of(steps, SuggestsPrefix))
      steps.push_back({{"type", "Strip"}, {"content", " "}, {"start", 0}, {"stop", 0}});
    return PutTokenizerMember("decoder", {{"type", "Sequence"}, {"decoders", steps}}, files_);
  }

  // onnxruntime-genai deletes each carriage return from a merge that is one string. The merge then
  // takes the place of another, and spoils its rank.
  Status ListMergesAsPairs() {
    ABSL_ASSIGN_OR_RETURN(std::string text, files_.Text(kTokenizerFile));
    ABSL_ASSIGN_OR_RETURN(const std::string_view model, FindMemberText(text, "model"));
    ABSL_ASSIGN_OR_RETURN(const std::string_view merges, FindMemberText(model, "merges"));
    std::string pairs;
    bool has_return = false;
    ABSL_RETURN_IF_ERROR(ScanJson(merges, [&](JsonPath path, const Json& merge) {
      if (path.size() != 1 || !merge.is_string()) return has_return = false;
      const std::vector<std::string> parts =
          absl::StrSplit(merge.get_ref<const std::string&>(), absl::MaxSplits(' ', 1));
      has_return |= absl::StrContains(merge.get_ref<const std::string&>(), '\r');
      absl::StrAppend(&pairs, pairs.empty() ? "[" : ",", Json(parts).dump());
      return true;
    }));
    if (has_return)
      files_.Put(kTokenizerFile,
                 text.replace(merges.data() - text.data(), merges.size(), pairs + "]"));
    return OkStatus();
  }

  // The space that onnxruntime-genai adds then takes the place of the template's.
  Status SwallowSpacesAfterMarkers(std::string_view chat_template) {
    ABSL_ASSIGN_OR_RETURN(const TokenIndex added, TokenIndex::Of(files_, {}));
    Json markers = Json::array();
    for (const auto& [text, id] : added.ids) {
      if (absl::StrContains(chat_template, text + " "))
        markers.push_back({{"id", id},
                           {"content", text},
                           {"rstrip", true},
                           {"special", added.special.contains(id)}});
    }
    if (!markers.empty()) overrides_["added_tokens"] = markers;
    return OkStatus();
  }

  FileSet& files_;
  TokenizerSteps steps_;
  Json config_;
  // The contents of kGenaiTokenizerConfigFile.
  Json overrides_;
  std::vector<std::string>& warnings_;
  // Whether an earlier step has left no run of more than three digits.
  bool has_cut_numbers_ = false;
};

}  // namespace

Status MakeTokenizerPortable(FileSet& files, std::vector<std::string>& warnings) {
  if (!files.Has(kTokenizerFile)) return OkStatus();
  ABSL_ASSIGN_OR_RETURN(TokenizerSteps steps, TokenizerSteps::Of(files));
  ABSL_ASSIGN_OR_RETURN(Json config, files.Object(kTokenizerConfigFile));
  ABSL_ASSIGN_OR_RETURN(Json overrides, files.Object(kGenaiTokenizerConfigFile));
  return TokenizerRewriter(files, std::move(steps), std::move(config), std::move(overrides),
                           warnings)
      .Run();
}

}  // namespace npuc

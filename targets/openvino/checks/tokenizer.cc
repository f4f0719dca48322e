#include "targets/openvino/checks/tokenizer.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/numbers.h>

#include <algorithm>

#include "frontends/tokenizer/lower.h"
#include "ir/encoder_graph.h"
#include "support/paths.h"
#include "support/text.h"
#include "targets/openvino/ir/reader.h"
#include "targets/openvino/tokenizer/from_graph.h"
#include "targets/openvino/tokenizer/interface.h"
#include "targets/openvino/tokenizer/pipelines.h"
#include "validate/check_chat.h"

namespace npuc::openvino {
namespace {

template <typename... Pieces>
Status Differs(const Pieces&... subject) {
  return CheckFailed(subject..., " is not as in ", kTokenizerFile);
}

Status CompareTables(std::string_view entry, const StringTable& actual,
                     const StringTable& expected) {
  for (size_t i = 0; i < std::max(actual.size(), expected.size()); ++i) {
    if (i >= std::min(actual.size(), expected.size()) || actual[i] != expected[i])
      return Differs(entry, " ", i);
  }
  return OkStatus();
}

// The order of a map's entries means nothing, but that the first entry for a text counts.
Status CompareMaps(std::string_view entry, const TokenMap& actual, const TokenMap& expected) {
  if (actual.texts.size() != actual.ids.size()) return Differs("the number of ", entry, "s");
  constexpr int64_t kAbsent = INT64_MIN;
  absl::flat_hash_map<std::string_view, std::array<int64_t, 2>> ids;
  for (const int side : {0, 1}) {
    const TokenMap& map = side == 0 ? actual : expected;
    for (size_t i = map.ids.size(); i-- > 0;)
      ids.try_emplace(map.texts[i], std::array{kAbsent, kAbsent}).first->second[side] = map.ids[i];
  }
  for (const TokenMap* map : {&expected, &actual}) {
    for (size_t i = 0; i < map->ids.size(); ++i) {
      const auto [first, second] = ids.at(map->texts[i]);
      if (first != second) return Differs("the ", entry, " '", map->texts[i], "'");
    }
  }
  return OkStatus();
}

Status CompareSteps(std::span<const TextStep> actual, std::span<const TextStep> expected) {
  constexpr size_t kLongestQuote = 200;
  const auto wrong = std::ranges::mismatch(actual, expected);
  if (wrong.in1 == actual.end())
    return wrong.in2 == expected.end() ? OkStatus() : Differs("the number of steps");
  return Differs("step ", wrong.in1 - actual.begin(), ", with the pattern '",
                 wrong.in1->pattern.substr(0, kLongestQuote), "',");
}

Status CompareRuntimeInfo(const RuntimeInfo& info, const Json& generation_config) {
  if (!info.contains(kExtensionVersionKey))
    return CheckFailed("its rt_info has no ", kExtensionVersionKey);
  if (info.contains("chat_template")) return CheckFailed("its rt_info overrides the chat template");
  for (const char* key : {"bos_token_id", "eos_token_id", "pad_token_id"}) {
    int64_t id = 0;
    const auto stated = info.find(key);
    if (stated == info.end()) continue;
    if (!absl::SimpleAtoi(stated->second, &id) ||
        std::ranges::count(TokenIds(generation_config, key), id) == 0)
      return CheckFailed("its ", key, " is not as in ", kGenerationConfigFile);
  }
  return OkStatus();
}

StatusOr<ParsedIr> LoadIr(const fs::path& folder, const IrFiles& files,
                          const Json& generation_config) {
  // The tables are in the .bin file, so the XML takes about 40 KB.
  constexpr uint64_t kLargestXml = 16 * kMiB;
  ABSL_ASSIGN_OR_RETURN(const std::string xml, ReadFile(folder / files.xml, kLargestXml));
  ABSL_ASSIGN_OR_RETURN(const auto bin, OpenModelFile(folder / files.bin));
  ABSL_ASSIGN_OR_RETURN(ParsedIr ir, Parse(xml, bin, Dialect::kTokenizer));
  ABSL_RETURN_IF_ERROR(CompareRuntimeInfo(ir.runtime_info, generation_config));
  return ir;
}

Status CompareModels(const BpeTables& actual, const BpeTables& expected) {
  ABSL_RETURN_IF_ERROR(CompareTables("the symbol of id", actual.symbols, expected.symbols));
  ABSL_RETURN_IF_ERROR(CompareTables("the left part of merge", actual.lefts, expected.lefts));
  return CompareTables("the right part of merge", actual.rights, expected.rights);
}

Status CompareModels(const WordPieceTables& actual, const WordPieceTables& expected) {
  if (actual.unknown != expected.unknown) return Differs("the unknown token");
  if (actual.continuation != expected.continuation) return Differs("the prefix of subwords");
  return CompareTables("the token of id", actual.tokens, expected.tokens);
}

Status CompareModels(const UnigramTables& actual, const UnigramTables& expected) {
  const auto in_fp32 = [](double score) { return static_cast<float>(score); };
  if (actual.unknown != expected.unknown) return Differs("the unknown token");
  if (!std::ranges::equal(actual.scores, expected.scores, {}, in_fp32, in_fp32))
    return Differs("a score");
  return CompareTables("the token of id", actual.tokens, expected.tokens);
}

Status CompareModels(const auto& /*actual*/, const auto& /*expected*/) {
  return Differs("the kind of vocabulary");
}

Status CheckTokenizer(const fs::path& folder, const TokenizerPipeline& expected, Batching wanted,
                      const Json& generation_config) {
  ABSL_ASSIGN_OR_RETURN(ParsedIr ir, LoadIr(folder, kTokenizerIr, generation_config));
  ABSL_ASSIGN_OR_RETURN(const StoredTokenizer stored, TokenizerFromGraph(*ir.model.graph));
  const auto& [actual, added_tokens, batching] = stored;
  ABSL_RETURN_IF_ERROR(CompareSteps(actual.steps, expected.steps));
  ABSL_RETURN_IF_ERROR(CompareMaps("added token", added_tokens, AddedTokensOf(expected)));
  ABSL_RETURN_IF_ERROR(CompareMaps("whole word", actual.whole_words, expected.whole_words));
  ABSL_RETURN_IF_ERROR(std::visit([](const auto& a, const auto& b) { return CompareModels(a, b); },
                                  actual.model, expected.model));
  if (actual.prefix != expected.prefix || actual.suffix != expected.suffix)
    return Differs("the list of special tokens around a text");
  wanted.padding = batching.padding;
  if (batching != wanted)
    return CheckFailed("it does not pad, cut or type tokens as the model needs");
  if (wanted.pads_right && ir.runtime_info[kPairTemplateKey] != PairTemplateOf(expected))
    return Differs("the template for pairs");
  const auto padding = ir.runtime_info.find("pad_token_id");
  if (padding != ir.runtime_info.end() && padding->second != StrCat(batching.padding))
    return CheckFailed("it pads with ", batching.padding, ", and not with the pad_token_id");
  return OkStatus();
}

Status CheckDetokenizer(const fs::path& folder, const DetokenizerPipeline& expected,
                        const Json& generation_config) {
  ABSL_ASSIGN_OR_RETURN(const ParsedIr ir, LoadIr(folder, kDetokenizerIr, generation_config));
  ABSL_ASSIGN_OR_RETURN(const DetokenizerPipeline actual, DetokenizerFromGraph(*ir.model.graph));
  ABSL_RETURN_IF_ERROR(CompareTables("the token of id", actual.tokens, expected.tokens));
  if (actual.special_ids != expected.special_ids) return Differs("the list of special tokens");
  return CompareSteps(actual.steps, expected.steps);
}

StatusOr<CheckResult> CheckEncodersIr(const fs::path& folder, const FileSet& files,
                                      const Manifest& manifest) {
  ABSL_ASSIGN_OR_RETURN(TokenizerPipeline expected, LowerTokenizer(files));
  const bool takes_token_types =
      !manifest.partitions.empty() &&
      std::ranges::count(manifest.partitions[0].inputs, kTokenTypesName) > 0;
  const Batching batching =
      FitToEncoder(*manifest.encoder, manifest.options.max_seq_len, takes_token_types, expected);
  ABSL_RETURN_IF_ERROR(
      Within(CheckTokenizer(folder, expected, batching, Json::object()), kTokenizerIr.xml));
  return CheckResult{"tokenizer", StrCat(Plural(expected.steps.size(), "step"),
                                         " and the vocabulary, as in ", kTokenizerFile)};
}

StatusOr<CheckResult> CheckListedIr(const fs::path& folder, const Manifest& manifest) {
  for (const std::string_view name : std::span(kTokenizerIrFiles).first(manifest.encoder ? 2 : 4)) {
    if (!manifest.Lists(name)) return CheckFailed(kManifestFile, " does not list ", name);
  }
  if (!manifest.Lists(kTokenizerFile))
    return CheckFailed(kManifestFile, " does not list ", kTokenizerFile);
  ABSL_ASSIGN_OR_RETURN(const FileSet files, ListedFiles(folder, manifest));
  if (manifest.encoder) return CheckEncodersIr(folder, files, manifest);
  ABSL_ASSIGN_OR_RETURN(const TextPipelines expected, LowerBothWays(files));
  const Json config = files.Object(kGenerationConfigFile).value_or(Json::object());
  const auto* bpe = std::get_if<BpeTables>(&expected.tokenizer.model);
  CheckResult result{"tokenizer", StrCat(Plural(expected.detokenizer.tokens.size(), "token"),
                                         " and ", Plural(bpe ? bpe->lefts.size() : 0, "merge"),
                                         ", as in ", kTokenizerFile)};
  for (const Status& status :
       {Within(CheckTokenizer(folder, expected.tokenizer, {}, config), kTokenizerIr.xml),
        Within(CheckDetokenizer(folder, expected.detokenizer, config), kDetokenizerIr.xml)}) {
    if (absl::IsUnavailable(status)) return status;
    if (!status.ok()) result.failures.push_back({std::string(status.message())});
  }
  return result;
}

}  // namespace

Status CheckTokenizerIr(const fs::path& folder, const Manifest& manifest, Validation& validation) {
  if (std::ranges::none_of(kTokenizerIrFiles,
                           [&](std::string_view name) { return manifest.Lists(name); })) {
    if (std::error_code ignored; fs::exists(folder / kTokenizerIr.xml, ignored))
      validation.notes.push_back(
          StrCat(kTokenizerIr.xml, " is no part of the bundle, so it was not checked"));
    return OkStatus();
  }
  StatusOr<CheckResult> result = CheckListedIr(folder, manifest);
  if (!result.ok()) return validation.RecordUnfinished("tokenizer", result.status());
  validation.checks.push_back(*std::move(result));
  return OkStatus();
}

}  // namespace npuc::openvino

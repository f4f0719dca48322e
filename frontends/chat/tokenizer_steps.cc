#include "frontends/chat/tokenizer_steps.h"

#include <algorithm>

#include "support/json_scan.h"

namespace npuc {
namespace {

// Null if the member is absent.
StatusOr<Json> ReadMember(std::string_view text, std::string_view key) {
  ABSL_ASSIGN_OR_RETURN(const std::string_view member, FindMemberText(text, key));
  return member.empty() ? Json() : ParseJson(member);
}

void Flatten(const Json& step, std::string_view list_key, std::vector<Json>& steps) {
  if (const Json* list = FindMember(step, {list_key})) {
    for (const Json& each : *list) Flatten(each, list_key, steps);
  } else if (step.is_object()) {
    steps.push_back(step);
  }
}

StatusOr<TokenizerSteps> ReadSteps(std::string_view text) {
  TokenizerSteps steps;
  ABSL_ASSIGN_OR_RETURN(const Json normalizer, ReadMember(text, "normalizer"));
  ABSL_ASSIGN_OR_RETURN(const Json pre_tokenizer, ReadMember(text, "pre_tokenizer"));
  ABSL_ASSIGN_OR_RETURN(const Json post_processor, ReadMember(text, "post_processor"));
  ABSL_ASSIGN_OR_RETURN(const Json decoder, ReadMember(text, "decoder"));
  Flatten(normalizer, "normalizers", steps.normalizers);
  Flatten(pre_tokenizer, "pretokenizers", steps.pre_tokenizers);
  Flatten(decoder, "decoders", steps.decoders);
  if (const Json* list = FindMember(decoder, {"decoders"})) steps.direct_decoders = *list;
  std::vector<Json> processors;
  Flatten(post_processor, "processors", processors);
  steps.adds_begin = std::ranges::any_of(processors, [](const Json& step) {
    const Json* parts = FindMember(step, {"single"});
    return parts && !parts->empty() && parts->front().contains("SpecialToken");
  });
  return steps;
}

}  // namespace

StatusOr<TokenizerSteps> TokenizerSteps::Of(const FileSet& files) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, files.Text(kTokenizerFile));
  return Within(ReadSteps(text), kTokenizerFile);
}

bool TokenizerSteps::ComposesUnicode() const {
  return std::ranges::any_of(normalizers,
                             [](const Json& step) { return Has(step, "type", "NFC"); });
}

bool TokenizerSteps::MarksSpaces() const {
  return std::ranges::any_of(normalizers, IsAboutSpaceMarks) ||
         std::ranges::any_of(pre_tokenizers, IsAboutSpaceMarks);
}

SpacePrefix TokenizerSteps::Prefix() const {
  if (std::ranges::any_of(normalizers,
                          [](const Json& step) { return Has(step, "prepend", kSpaceMark); }))
    return SpacePrefix::kEach;
  for (const Json& step : pre_tokenizers) {
    if (!Has(step, "type", "Metaspace") || Has(step, "add_prefix_space", false) ||
        Has(step, "prepend_scheme", "never"))
      continue;
    return Has(step, "prepend_scheme", "first") ? SpacePrefix::kFirst
                                                : SpacePrefix::kEachUnlessSpace;
  }
  return SpacePrefix::kNever;
}

bool TokenizerSteps::GenaiMarksSpaces() const {
  return std::ranges::any_of(direct_decoders, IsAboutSpaceMarks);
}
bool TokenizerSteps::GenaiAddsPrefix() const {
  return std::ranges::any_of(direct_decoders, SuggestsPrefix);
}

Json SplitBy(std::string_view pattern) {
  return {{"type", "Split"},
          {"pattern", {{"Regex", pattern}}},
          {"behavior", "Isolated"},
          {"invert", false}};
}

bool Has(const Json& step, std::string_view key, const Json& value) {
  const Json* member = FindMember(step, {key});
  return member && *member == value;
}

bool IsAboutSpaceMarks(const Json& step) {
  const Json* pattern = FindMember(step, {"pattern"});
  return Has(step, "replacement", kSpaceMark) || Has(step, "prepend", kSpaceMark) ||
         Has(step, "content", kSpaceMark) || (pattern && Has(*pattern, "String", kSpaceMark));
}

bool SuggestsPrefix(const Json& step) {
  return Has(step, "type", "Strip")
             ? Has(step, "content", " ")
             : Has(step, "type", "Metaspace") && Has(step, "add_prefix_space", true);
}

Status PutTokenizerMember(std::string_view key, const Json& value, FileSet& files) {
  ABSL_ASSIGN_OR_RETURN(std::string text, files.Text(kTokenizerFile));
  ABSL_ASSIGN_OR_RETURN(const std::string_view member, FindMemberText(text, key));
  text.replace(member.data() - text.data(), member.size(), value.dump());
  files.Put(kTokenizerFile, std::move(text));
  return OkStatus();
}

}  // namespace npuc

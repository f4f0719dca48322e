// Compiles a chat template into the part of Jinja that transformers, onnxruntime-genai and OpenVINO
// GenAI read alike. Both runtimes use a version of minja. docs/4-reference/templates.md has their
// faults.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "frontends/chat/jinja/syntax.h"
#include "support/status.h"

namespace npuc::jinja {

// Five times the longest template in use. The runtimes take quadratic time to parse one.
inline constexpr size_t kLongestTemplate = 100 << 10;

struct TemplateSource {
  std::string_view text;
  // The template that transformers takes in its place if there are tools. May be empty.
  std::string_view tool_use = {};
  // The texts of the tokenizer's special tokens, by names such as "unk_token".
  std::map<std::string, std::string> special_tokens = {};
};

struct PortableTemplate {
  // The source's own text, if it runs into no fault or is a PortableTemplate's text already.
  std::string text;
  Faults faults;
  // What the template still uses and a runtime lacks, such as "the filter 'sum'".
  Names unsupported;
};

// A template that cannot be parsed is bad input.
StatusOr<PortableTemplate> MakePortable(const TemplateSource& source);

// The checksum of the source from which `text` was rewritten, or of `text` itself if it was not.
std::string ChecksumOfSource(std::string_view text);

}  // namespace npuc::jinja

#include "frontends/tokenizer/pcre.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <pcre2.h>

#include "support/bytes.h"

namespace npuc {
namespace {

Status PcreError(int code) {
  std::string reason(256, '\0');
  const int size = pcre2_get_error_message(code, WritableBytes(reason).data(), reason.size());
  return BadInput(reason.substr(0, std::max(size, 0)));
}

}  // namespace

Pcre::Pcre(pcre2_code* code) : code_(code, pcre2_code_free) {}

StatusOr<Pcre> Pcre::Compile(std::string_view pattern) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  pcre2_code* code = pcre2_compile(AsBytes(pattern).data(), pattern.size(), PCRE2_UTF | PCRE2_UCP,
                                   &error, &offset, /*ccontext=*/nullptr);
  if (!code) return PcreError(error);
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
  return Pcre(code);
}

std::string Pcre::Literal(std::string_view text) {
  std::string pattern;
  for (const char byte : text) {
    if (absl::ascii_ispunct(byte)) pattern += '\\';
    pattern += byte;
  }
  return pattern;
}

std::string Pcre::LiteralReplacement(std::string_view text) {
  return absl::StrReplaceAll(text, {{"$", "$$"}});
}

bool Pcre::MayMatchEmpty() const {
  uint32_t may = 1;
  pcre2_pattern_info(code_.get(), PCRE2_INFO_MATCHEMPTY, &may);
  return may != 0;
}

StatusOr<std::optional<std::string_view>> Pcre::Find(std::string_view text, size_t start) const {
  thread_local const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
      pcre2_match_data_create(1, /*gcontext=*/nullptr), pcre2_match_data_free);
  const int count = pcre2_match(code_.get(), AsBytes(text).data(), text.size(), start,
                                PCRE2_NO_UTF_CHECK, match.get(), /*mcontext=*/nullptr);
  if (count == PCRE2_ERROR_NOMATCH) return std::nullopt;
  if (count < 0) return PcreError(count);
  const PCRE2_SIZE* ends = pcre2_get_ovector_pointer(match.get());
  return text.substr(ends[0], ends[1] - ends[0]);
}

StatusOr<std::string> Pcre::ReplaceAll(std::string_view text, std::string_view replacement) const {
  // Room for a replacement at every position, and for the final NUL.
  std::string result((text.size() + 1) * (replacement.size() + 1), '\0');
  PCRE2_SIZE size = result.size();
  const int count = pcre2_substitute(code_.get(), AsBytes(text).data(), text.size(), 0,
                                     PCRE2_SUBSTITUTE_GLOBAL, /*match_data=*/nullptr,
                                     /*mcontext=*/nullptr, AsBytes(replacement).data(),
                                     replacement.size(), WritableBytes(result).data(), &size);
  if (count < 0) return PcreError(count);
  result.resize(size);
  return result;
}

}  // namespace npuc

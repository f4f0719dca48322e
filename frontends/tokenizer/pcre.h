// PCRE2 with the options that OpenVINO's tokenizer operators give it. Those operators ignore a
// pattern that does not compile, so npuc tries the pattern first.
#pragma once

#include <memory>
#include <optional>

#include "support/status.h"

struct pcre2_real_code_8;

namespace npuc {

class Pcre {
 public:
  // The error has only the reason, such as "missing closing parenthesis".
  static StatusOr<Pcre> Compile(std::string_view pattern);

  // The pattern that matches just `text`, and the replacement that gives just `text`.
  static std::string Literal(std::string_view text);
  static std::string LiteralReplacement(std::string_view text);

  bool MayMatchEmpty() const;
  // The first match from the offset `start` on, as a part of `text`. Here and below, the text must
  // be valid UTF-8.
  StatusOr<std::optional<std::string_view>> Find(std::string_view text, size_t start = 0) const;
  StatusOr<std::string> ReplaceAll(std::string_view text, std::string_view replacement) const;

 private:
  explicit Pcre(pcre2_real_code_8* code);

  std::unique_ptr<pcre2_real_code_8, void (*)(pcre2_real_code_8*)> code_;
};

}  // namespace npuc

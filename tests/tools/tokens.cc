// npuc_tokens MODEL TEXT prints the tokens and the checksum of a text as JSON, for tests that
// compare them with transformers'.
#include <iostream>

#include "exec/text.h"

namespace npuc {
namespace {

Status PrintTokens(const fs::path& model, const fs::path& file) {
  ABSL_ASSIGN_OR_RETURN(const Source source, OpenSource(model));
  ABSL_ASSIGN_OR_RETURN(const TokenizedText text, ReadTokens(file, source));
  std::cout << DumpJson({{"tokens", text.tokens}, {"checksum", text.checksum}});
  return OkStatus();
}

}  // namespace
}  // namespace npuc

// NOLINTNEXTLINE(bugprone-exception-escape): a test sees the abort.
int main(int argc, char** argv) {
  const absl::Status status = argc == 3 ? npuc::PrintTokens(argv[1], argv[2])
                                        : npuc::BadInput("usage: npuc_tokens MODEL TEXT");
  std::cerr << status.message();
  return status.ok() ? 0 : 2;
}

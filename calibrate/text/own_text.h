// npuc's own calibration text, which is own_text.txt: prose, chats, code, numbers and several
// languages.
#pragma once

#include "frontends/source.h"

namespace npuc {

// Up to `count` tokens from the start of the text, all in the vocabulary of `graph`. None if the
// source has no tokenizer that npuc can load.
std::vector<int64_t> OwnTokens(const Source& source, const Graph& graph, int64_t count);

// Short chats in the source's own template. None if it has no template that works.
std::vector<std::vector<int64_t>> OwnChats(const Source& source, const Graph& graph);

struct OpeningTokens {
  std::vector<int64_t> tokens;
  bool is_seeded = false;
};

// One sequence of at most `count` tokens: OwnTokens() after the begin token, or else seeded tokens.
// Fails if the model takes no tokens.
StatusOr<OpeningTokens> OpeningTokensFor(const Source& source, const Graph& graph, int64_t count);

}  // namespace npuc

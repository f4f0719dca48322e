// The last step of a tokenizer, which cuts a word into tokens.
#pragma once

#include <functional>

#include "frontends/tokenizer/pipeline.h"

namespace npuc {

// Appends the ids of a word, which is valid UTF-8 and not empty.
using SubwordModel = std::function<void(std::string_view word, std::vector<int32_t>& ids)>;

// Each result refers to its tables.
SubwordModel SubwordsOf(const BpeTables& tables);
SubwordModel SubwordsOf(const WordPieceTables& tables);
SubwordModel SubwordsOf(const UnigramTables& tables);

}  // namespace npuc

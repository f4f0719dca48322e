// BPE starts from single characters, but OpenVINO starts from the longest tokens that no merge
// makes. It would find an added token, a word of `ignore_merges` or the text "<0x41>" inside any
// word. So the tables hold only the tokens that BPE can reach, and byte tokens as their bytes.
#include "frontends/tokenizer/bpe_tables.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <bitset>

#include "frontends/chat/byte_tokens.h"

namespace npuc {
namespace {

using IdsByText = absl::flat_hash_map<std::string_view, int32_t>;

struct Merge {
  int32_t left;
  int32_t right;
  int32_t result;
};

bool IsOneCharacter(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; }) == 1;
}

StatusOr<std::vector<Merge>> ResolveMerges(const StringTable& parts, const IdsByText& ids) {
  std::vector<Merge> merges;
  merges.reserve(parts.size() / 2);
  for (size_t i = 0; i < parts.size(); i += 2) {
    const auto left = ids.find(parts[i]);
    const auto right = ids.find(parts[i + 1]);
    const auto result = ids.find(StrCat(parts[i], parts[i + 1]));
    if (left == ids.end() || right == ids.end() || result == ids.end()) {
      return BadInput("the merge of '", parts[i], "' and '", parts[i + 1],
                      "' needs a token that the vocabulary lacks");
    }
    merges.push_back({left->second, right->second, result->second});
  }
  return merges;
}

// For each id, whether merges can make the token from single characters.
std::vector<bool> FindReachable(std::span<const std::string> vocabulary,
                                std::vector<Merge> merges) {
  std::vector<bool> is_reachable;
  for (const std::string& token : vocabulary) is_reachable.push_back(IsOneCharacter(token));
  // A merge's parts are shorter than its result, so one sweep by length is enough.
  std::ranges::sort(merges, {},
                    [&](const Merge& merge) { return vocabulary[merge.result].size(); });
  for (const Merge& merge : merges) {
    if (is_reachable[merge.left] && is_reachable[merge.right]) is_reachable[merge.result] = true;
  }
  return is_reachable;
}

// Whether every byte that UTF-8 uses has a symbol, so that no text needs the unknown token.
bool CoversAllText(const StringTable& symbols, bool is_byte_level) {
  std::bitset<256> is_covered;
  for (size_t id = 0; id < symbols.size(); ++id) {
    const std::string bytes =
        is_byte_level ? DecodeByteLevel(symbols[id]).value_or("") : std::string(symbols[id]);
    if (bytes.size() == 1) is_covered.set(static_cast<uint8_t>(bytes[0]));
  }
  is_covered.set(0xC0).set(0xC1);
  for (int byte = 0xF5; byte <= 0xFF; ++byte) is_covered.set(byte);
  return is_covered.all();
}

}  // namespace

StatusOr<BpeTables> MakeBpeTables(const TokenizerJson& tokenizer, bool is_byte_level) {
  const Json& model = tokenizer.settings.at("model");
  const std::vector<std::string>& vocabulary = tokenizer.vocabulary;
  IdsByText ids(vocabulary.size());
  for (int32_t id = 0; id < std::ssize(vocabulary); ++id) {
    if (!vocabulary[id].empty()) ids[vocabulary[id]] = id;
  }
  ABSL_ASSIGN_OR_RETURN(const std::vector<Merge> merges, ResolveMerges(tokenizer.merge_parts, ids));
  const std::vector<bool> is_reachable = FindReachable(vocabulary, merges);

  BpeTables tables;
  const bool falls_back = model.value("byte_fallback", Json()) == true;
  for (size_t id = 0; id < vocabulary.size(); ++id) {
    const std::optional<char> byte = falls_back ? FallbackByte(vocabulary[id]) : std::nullopt;
    if (byte && !ids.contains(std::string_view(&*byte, 1))) {
      tables.symbols.Add({&*byte, 1});
    } else {
      tables.symbols.Add(is_reachable[id] ? vocabulary[id] : BpeTables::kUnused);
    }
  }
  for (const Merge& merge : merges) {
    if (!is_reachable[merge.left] || !is_reachable[merge.right]) continue;
    tables.lefts.Add(vocabulary[merge.left]);
    tables.rights.Add(vocabulary[merge.right]);
  }
  // OpenVINO would give that token once for each byte, and `tokenizers` once for each character.
  if (!model.value("unk_token", Json()).is_null() && !CoversAllText(tables.symbols, is_byte_level))
    return BadInput("the model needs its unk_token, since some bytes have no token");
  return tables;
}

}  // namespace npuc

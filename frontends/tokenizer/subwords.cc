#include "frontends/tokenizer/subwords.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <queue>

#include "support/utf8.h"

namespace npuc {
namespace {

class Lexicon {
 public:
  static constexpr int32_t kNone = -1;

  // The tokens that start with `prefix`, by their texts without it.
  explicit Lexicon(const StringTable& tokens, std::string_view prefix = "") {
    ids_.reserve(tokens.size());
    for (size_t id = 0; id < tokens.size(); ++id) {
      if (!tokens[id].starts_with(prefix)) continue;
      ids_[tokens[id].substr(prefix.size())] = static_cast<int32_t>(id);
      longest_ = std::max(longest_, tokens[id].size() - prefix.size());
    }
  }

  int32_t IdOf(std::string_view text) const {
    const auto found = ids_.find(text);
    return found == ids_.end() ? kNone : found->second;
  }

  // In bytes.
  size_t longest() const { return longest_; }

 private:
  absl::flat_hash_map<std::string_view, int32_t> ids_;
  size_t longest_ = 0;
};

class Bpe {
 public:
  explicit Bpe(const BpeTables& tables) : symbols_(tables.symbols) {
    rules_.reserve(tables.lefts.size());
    for (size_t rank = 0; rank < tables.lefts.size(); ++rank) {
      const std::string_view left = tables.lefts[rank];
      const std::string_view right = tables.rights[rank];
      rules_[{symbols_.IdOf(left), symbols_.IdOf(right)}] = {
          static_cast<int32_t>(rank), symbols_.IdOf(absl::StrCat(left, right))};
    }
  }

  // A heap of the possible merges keeps a text with no spaces, which is one word, near linear.
  void operator()(std::string_view word, std::vector<int32_t>& ids) const {
    std::vector<Link> links = FirstSymbols(word);
    const auto count = static_cast<int32_t>(links.size());
    // A rank, and the place of the left symbol.
    using Candidate = std::pair<int32_t, int32_t>;
    std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> heap;
    const auto rule_at = [&](int32_t left) -> const Rule* {
      if (left < 0 || links[left].id == Lexicon::kNone || links[left].next == count) return nullptr;
      const auto found = rules_.find({links[left].id, links[links[left].next].id});
      return found == rules_.end() ? nullptr : &found->second;
    };
    const auto offer = [&](int32_t left) {
      if (const Rule* rule = rule_at(left)) heap.emplace(rule->rank, left);
    };
    for (int32_t left = 0; left < count; ++left) offer(left);
    while (!heap.empty()) {
      const auto [rank, left] = heap.top();
      heap.pop();
      const Rule* rule = rule_at(left);
      if (!rule || rule->rank != rank) continue;
      Link& right = links[links[left].next];
      links[left] = {rule->result, links[left].previous, right.next};
      right.id = Lexicon::kNone;
      if (right.next < count) links[right.next].previous = left;
      offer(links[left].previous);
      offer(left);
    }
    for (int32_t i = 0; i < count; i = links[i].next) ids.push_back(links[i].id);
  }

 private:
  struct Rule {
    int32_t rank;
    int32_t result;
  };
  struct Link {
    int32_t id;
    int32_t previous;
    int32_t next;
  };

  // A symbol for each character, or else for each of its bytes.
  std::vector<Link> FirstSymbols(std::string_view word) const {
    std::vector<Link> links;
    const auto add = [&](std::string_view text) {
      const int32_t id = symbols_.IdOf(text);
      const auto place = static_cast<int32_t>(links.size());
      if (id != Lexicon::kNone) links.push_back({id, place - 1, place + 1});
      return id != Lexicon::kNone;
    };
    while (!word.empty()) {
      const std::string_view character = FirstCharacter(word);
      word.remove_prefix(character.size());
      if (add(character)) continue;
      for (const char& byte : character) add({&byte, 1});
    }
    return links;
  }

  Lexicon symbols_;
  absl::flat_hash_map<std::pair<int32_t, int32_t>, Rule> rules_;
};

}  // namespace

SubwordModel SubwordsOf(const BpeTables& tables) { return Bpe(tables); }

SubwordModel SubwordsOf(const WordPieceTables& tables) {
  return [&tables, firsts = Lexicon(tables.tokens),
          others = Lexicon(tables.tokens, tables.continuation)](std::string_view word,
                                                                std::vector<int32_t>& ids) {
    const size_t before = ids.size();
    for (const Lexicon* lexicon = &firsts; !word.empty(); lexicon = &others) {
      std::string_view piece = word.substr(0, lexicon->longest());
      while (!piece.empty() && lexicon->IdOf(piece) == Lexicon::kNone) piece.remove_suffix(1);
      if (piece.empty()) {
        ids.resize(before);
        return ids.push_back(tables.unknown);
      }
      ids.push_back(lexicon->IdOf(piece));
      word.remove_prefix(piece.size());
    }
  };
}

// Viterbi's algorithm. A character with no token is unknown, and a run of those is one token.
SubwordModel SubwordsOf(const UnigramTables& tables) {
  constexpr double kUnknownPenalty = 10;
  return [&tables, lexicon = Lexicon(tables.tokens),
          unknown_score = std::ranges::min(tables.scores) - kUnknownPenalty](
             std::string_view word, std::vector<int32_t>& ids) {
    // The best way to reach an offset, by its last token.
    struct Path {
      double score = 0;
      size_t start = 0;
      int32_t id = Lexicon::kNone;
    };
    std::vector<Path> paths(word.size() + 1);
    for (size_t start = 0; start < word.size();) {
      const auto offer = [&](size_t size, int32_t id, double score) {
        Path& path = paths[start + size];
        score += paths[start].score;
        if (path.id == Lexicon::kNone || score > path.score) path = {score, start, id};
      };
      const std::string_view character = FirstCharacter(word.substr(start));
      for (size_t size = character.size(); size <= std::min(word.size() - start, lexicon.longest());
           ++size) {
        if (const int32_t id = lexicon.IdOf(word.substr(start, size)); id != Lexicon::kNone)
          offer(size, id, tables.scores[id]);
      }
      if (lexicon.IdOf(character) == Lexicon::kNone)
        offer(character.size(), tables.unknown, unknown_score);
      start += character.size();
    }
    const auto before = std::ssize(ids);
    for (size_t end = word.size(); end > 0; end = paths[end].start) {
      const int32_t id = paths[end].id;
      if (id != tables.unknown || std::ssize(ids) == before || ids.back() != id) ids.push_back(id);
    }
    std::reverse(ids.begin() + before, ids.end());
  };
}

}  // namespace npuc

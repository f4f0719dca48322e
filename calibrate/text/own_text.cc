#include "calibrate/text/own_text.h"

#include <mutex>
#include <random>

#include "exec/generation.h"
#include "exec/tokenizer.h"

namespace npuc {
namespace {

constexpr std::string_view kText =
#include "calibrate/own_text.inc"
    ;

// Whole lines that have at least `count` tokens, as far as the text goes.
std::string Opening(int64_t count) {
  constexpr int64_t kMostBytesInToken = 8;
  return std::string(kText.substr(0, kText.find('\n', count * kMostBytesInToken)));
}

// A process can hold only one tokenizer at a time.
std::mutex tokenizer_mutex;

std::vector<int64_t> KnownTokens(const Tokenizer& tokenizer, const std::string& text,
                                 const Graph& graph) {
  std::vector<int64_t> tokens = tokenizer.Encode(text).value_or(std::vector<int64_t>());
  std::erase_if(tokens, [size = VocabularySize(graph)](int64_t token) { return token >= size; });
  return tokens;
}

}  // namespace

std::vector<int64_t> OwnTokens(const Source& source, const Graph& graph, int64_t count) {
  const std::scoped_lock lock(tokenizer_mutex);
  const StatusOr<Tokenizer> tokenizer = Tokenizer::Open(source.chat.files);
  if (!tokenizer.ok()) return {};
  std::vector<int64_t> tokens = KnownTokens(*tokenizer, Opening(count), graph);
  tokens.resize(std::min<int64_t>(count, std::ssize(tokens)));
  return tokens;
}

std::vector<std::vector<int64_t>> OwnChats(const Source& source, const Graph& graph) {
  const std::scoped_lock lock(tokenizer_mutex);
  const StatusOr<Tokenizer> tokenizer = Tokenizer::Open(source.chat.files);
  if (!tokenizer.ok() || !tokenizer->has_chat_template()) return {};
  Json messages = {{{"role", "system"}, {"content", "Be brief."}},
                   {{"role", "user"}, {"content", "Combien font 12 + 30 ?"}},
                   {{"role", "assistant"}, {"content", "42."}},
                   {{"role", "user"}, {"content", "Why?"}}};
  std::vector<std::vector<int64_t>> chats;
  // With the system message, and without.
  for (; messages.size() >= 3; messages.erase(0)) {
    const std::string text =
        tokenizer->ApplyChatTemplate(messages, nullptr, /*prompts_answer=*/true).value_or("");
    if (std::vector<int64_t> tokens = KnownTokens(*tokenizer, text, graph); !tokens.empty())
      chats.push_back(std::move(tokens));
  }
  return chats;
}

StatusOr<OpeningTokens> OpeningTokensFor(const Source& source, const Graph& graph, int64_t count) {
  const int64_t vocabulary = VocabularySize(graph);
  if (vocabulary == 0) return BadInput("it does not look up '", kTokensName, "' in a table");
  OpeningTokens opening{OwnTokens(source, graph, count)};
  std::vector<int64_t>& tokens = opening.tokens;
  opening.is_seeded = tokens.empty();
  std::mt19937_64 random(count);
  while (opening.is_seeded && std::ssize(tokens) < count)
    tokens.push_back(static_cast<int64_t>(random() % vocabulary));
  const int64_t begin = source.chat.tokens.begin.value_or(-1);
  if (begin >= 0 && begin < vocabulary) {
    tokens.insert(tokens.begin(), begin);
    tokens.pop_back();
  }
  return opening;
}

}  // namespace npuc

#include "calibrate/text/corpus.h"

#include <algorithm>
#include <random>

#include "calibrate/text/own_text.h"
#include "exec/generation.h"
#include "exec/text.h"
#include "support/json.h"
#include "support/paths.h"
#include "support/text.h"

namespace npuc {
namespace {

// Twice as many with a text of the user's.
constexpr int64_t kDefaultTokens = 8192;
constexpr int64_t kFewestTokens = 64;
constexpr int64_t kMostTokens = int64_t{1} << 20;
constexpr int64_t kWindow = 512;

// `count` tokens, in windows that are evenly spaced over the text.
std::vector<int64_t> Excerpts(std::span<const int64_t> text, int64_t count, int64_t window) {
  const int64_t windows = CeilDiv(count, window);
  std::vector<int64_t> chosen;
  for (int64_t i = 0; i < windows; ++i) {
    const int64_t first = i * window + (std::ssize(text) - count) * i / windows;
    std::ranges::copy(text.subspan(first, std::min(window, count - i * window)),
                      std::back_inserter(chosen));
  }
  return chosen;
}

// Random tokens wake the neurons of rare words, which a short text would leave unseen.
std::vector<int64_t> WithRandomRuns(std::span<const int64_t> text, int64_t vocabulary) {
  constexpr size_t kTextRun = 128;
  constexpr size_t kRandomRun = 32;
  std::mt19937_64 random(text.size());
  std::vector<int64_t> mixed;
  for (size_t i = 0; i < text.size(); ++i) {
    mixed.push_back(text[i]);
    for (size_t j = 0; j < kRandomRun && (i + 1) % kTextRun == 0; ++j)
      mixed.push_back(static_cast<int64_t>(random() % vocabulary));
  }
  return mixed;
}

bool HasCache(const Graph& graph) { return !StatesOf(graph).empty(); }

Status Dump(const Corpus::Windows& windows, const fs::path& folder) {
  const fs::path path = folder / "calibration-tokens.json";
  std::error_code error;
  fs::remove(path, error);
  if (error) return PathError(error, "write", path);
  ABSL_ASSIGN_OR_RETURN(const auto file, File::Create(path, 0));
  return file->WriteAt(0, AsBytes(Json(windows).dump()));
}

}  // namespace

StatusOr<Corpus> Corpus::Plan(const Source& source, const CalibrationOptions& options,
                              int64_t context) {
  const int64_t tokens = options.tokens.value_or((options.text.empty() ? 1 : 2) * kDefaultTokens);
  if (tokens < kFewestTokens || tokens > kMostTokens) {
    return BadInput("--calibration-tokens must be from ", kFewestTokens, " to ", kMostTokens,
                    ", not ", tokens);
  }
  const Graph& graph = *source.model().graph;
  const bool can_sample = HasCache(graph) && !ResultNames(graph).empty();
  Corpus corpus;
  corpus.window_ = std::min({kWindow, context, source.rotary_rows});
  corpus.begin_token_ = source.chat.tokens.begin;
  if (!options.text.empty()) {
    ABSL_ASSIGN_OR_RETURN(const TokenizedText text, ReadTokens(options.text, source));
    const int64_t share = tokens / 2;
    corpus.text_ =
        Excerpts(text.tokens, std::min<int64_t>(share, std::ssize(text.tokens)), corpus.window_);
    corpus.text_checksum_ = text.checksum;
    if (std::ssize(text.tokens) < share) {
      corpus.warnings_.push_back(StrCat(PathText(options.text), " has only ",
                                        Plural(text.tokens.size(), "token"), " of the ", share,
                                        " that calibration would take"));
    }
  }
  const int64_t rest = tokens - std::ssize(corpus.text_);
  corpus.own_ = WithRandomRuns(OwnTokens(source, graph, rest), VocabularySize(graph));
  corpus.own_.resize(std::min<int64_t>(rest, std::ssize(corpus.own_)));
  if (can_sample) corpus.sampled_tokens_ = tokens - corpus.tokens();
  if (corpus.tokens() == 0)
    return BadInput("a model with neither a tokenizer nor a KV cache has no text to calibrate on");
  return corpus;
}

void Corpus::Describe(CalibrationRecord& record) const {
  record.sampled_tokens = sampled_tokens_;
  record.own_tokens = std::ssize(own_);
  record.text_tokens = std::ssize(text_);
  record.text_checksum = text_checksum_;
}

StatusOr<Corpus::Windows> Corpus::Gather(Program& program, SpillStore& store,
                                         const CalibrationOptions& options,
                                         std::function<void(int64_t tokens)> progress) const {
  std::vector<int64_t> sampled;
  if (sampled_tokens_ > 0) {
    ABSL_ASSIGN_OR_RETURN(sampled, SampleText(program, store,
                                              {sampled_tokens_, window_, begin_token_,
                                               options.threads, std::move(progress)}));
  }
  Windows windows;
  for (std::span<const int64_t> rest :
       {std::span<const int64_t>(sampled), std::span(own_), std::span(text_)}) {
    for (; !rest.empty(); rest = rest.subspan(windows.back().size()))
      windows.emplace_back(rest.begin(),
                           rest.begin() + std::min<int64_t>(window_, std::ssize(rest)));
  }
  if (!options.dump_folder.empty()) ABSL_RETURN_IF_ERROR(Dump(windows, options.dump_folder));
  return windows;
}

}  // namespace npuc

#include <charconv>
#include <numeric>

#include "cli/allocator.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "exec/encoder/documents.h"
#include "support/os/process.h"
#include "support/text.h"

namespace npuc::cli {
namespace {

StatusOr<std::vector<std::string>> ReadInputTexts() {
  std::string bytes;
  for (int next = IsInputRedirected() ? ReadInputByte() : EOF; next != EOF;
       next = ReadInputByte()) {
    if (bytes.size() == kLargestDocumentList)
      return BadInput("it is over ", FormatBytes(kLargestDocumentList), "; give it in parts");
    bytes += static_cast<char>(next);
  }
  ABSL_ASSIGN_OR_RETURN(std::vector<Document> documents, ParseDocuments(bytes));
  if (documents.empty()) return BadInput("it has no text, and no argument gives one");
  std::vector<std::string> texts;
  texts.reserve(documents.size());
  for (Document& document : documents) texts.push_back(std::move(document.text));
  return texts;
}

// Each number with the fewest digits that give the same float.
std::string NumbersText(std::span<const float> numbers, std::string_view separator) {
  std::string text;
  for (const float number : numbers) {
    std::array<char, 32> digits{};
    if (!text.empty()) text += separator;
    text.append(digits.data(),
                std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
  }
  return text;
}

Page RankingOf(std::span<const float> scores, std::span<const std::string> texts) {
  std::vector<size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return scores[i]; });
  Page page;
  for (const size_t i : order) page.Add(absl::StrFormat("%8.3f  %s", scores[i], texts[i]));
  return page;
}

}  // namespace

Status Run(const EncodeArguments& arguments) {
  ReuseLargeBuffers();
  std::vector<std::string> texts = arguments.texts;
  if (texts.empty()) {
    ABSL_ASSIGN_OR_RETURN(texts, Within(ReadInputTexts(), "standard input"));
  }
  EncodeOptions options = arguments.options;
  const bool ranks = options.query.has_value();
  std::optional<ProgressBar> bar(std::in_place, ranks ? "ranking" : "embedding",
                                 ProgressBar::Unit::kTimeLeft);
  options.progress = [&](uint64_t done, uint64_t total) {
    bar->Update(done, total);
    if (done == total) bar.reset();
  };
  if (IsTerminal(Stream::kError)) options.log = Log;

  std::vector<float> scores;
  bool is_first = true;
  const auto take = [&](std::span<const float> row) {
    if (ranks) {
      scores.push_back(row[0]);
      return OkStatus();
    }
    if (!arguments.json) return PrintText(NumbersText(row, " ") + "\n");
    const char* before =
        std::exchange(is_first, false) ? "{\n  \"embeddings\": [\n    [" : ",\n    [";
    return PrintText(StrCat(before, NumbersText(row, ", "), "]"));
  };
  ABSL_ASSIGN_OR_RETURN(const Encoded encoded, EncodeTexts(options, texts, take));
  if (!encoded.cut.empty()) Log("note: " + DescribeCuts(encoded.cut, encoded.max_seq_len));
  if (!arguments.json) {
    if (!encoded.device.is_obvious) Log("ran on " + encoded.device.description);
    return ranks ? PrintResult(RankingOf(scores, texts)) : OkStatus();
  }
  const std::string rest =
      DumpJson({{"format_version", 1},
                {"cut", encoded.cut},
                {"max_seq_len", encoded.max_seq_len},
                {"device", kRunsOnNames[static_cast<size_t>(encoded.device.kind)]},
                {"where", encoded.device.description}});
  return PrintJson(StrCat(ranks ? StrCat("{\n  \"scores\": [", NumbersText(scores, ", ")) : "\n  ",
                          "],", rest.substr(1)));
}

}  // namespace npuc::cli

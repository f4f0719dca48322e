#include "calibrate/ranges.h"

#include <cmath>
#include <numeric>
#include <random>

#include "calibrate/algebra/matrix.h"
#include "calibrate/forward/products.h"
#include "calibrate/forward/program.h"
#include "calibrate/text/own_text.h"
#include "exec/generation.h"
#include "exec/text.h"
#include "support/statistics.h"

namespace npuc {
namespace {

using Sequences = std::vector<std::vector<int64_t>>;

struct Extent {
  int64_t count;
  int64_t length;
};

// Adds evenly spaced excerpts of the text. Every other one follows the begin token.
void AddExcerpts(std::span<const int64_t> text, Extent extent, std::optional<int64_t> begin,
                 Sequences& sequences) {
  const int64_t length = std::min<int64_t>(extent.length, std::ssize(text));
  for (int64_t i = 0; i < extent.count && length > 0; ++i) {
    const std::span excerpt = text.subspan((std::ssize(text) - length) * i / extent.count, length);
    std::vector<int64_t>& tokens = sequences.emplace_back(excerpt.begin(), excerpt.end());
    if (begin && i % 2 == 0) tokens.insert(tokens.begin(), *begin);
  }
}

StatusOr<Sequences> SequencesFor(const Source& source, const Graph& graph,
                                 const std::optional<CalibrationOptions>& thorough) {
  const int64_t vocabulary = VocabularySize(graph);
  if (vocabulary == 0) return BadInput("it does not look up '", kTokensName, "' in a table");
  std::optional<int64_t> begin = source.chat.tokens.begin;
  if (begin < 0 || begin >= vocabulary) begin.reset();
  const Extent extent = thorough ? Extent{24, 64} : Extent{16, 16};
  Sequences sequences = OwnChats(source, graph);
  AddExcerpts(OwnTokens(source, graph, INT32_MAX), extent, begin, sequences);
  if (thorough && !thorough->text.empty()) {
    ABSL_ASSIGN_OR_RETURN(const TokenizedText text, ReadTokens(thorough->text, source));
    AddExcerpts(text.tokens, extent, begin, sequences);
  }
  // Random tokens wake the neurons of rare words. A runtime's padding looks up the last token.
  std::mt19937_64 random(vocabulary);
  std::vector<int64_t> rare(extent.count * extent.length);
  for (int64_t& token : rare) token = static_cast<int64_t>(random() % vocabulary);
  rare[1] = vocabulary - 1;
  AddExcerpts(rare, {sequences.empty() ? extent.count : extent.count / 4, extent.length}, begin,
              sequences);
  return sequences;
}

StatusOr<ObservedRange> RangeOf(const std::string& name, std::span<const Arrays> frames) {
  ObservedRange range;
  std::vector<float> sizes;
  for (const Arrays& frame : frames) {
    const View rows = RowsOf(frame.at(name));
    for (int64_t i = 0; i < rows.rows; ++i) {
      const auto [least, greatest] = std::ranges::minmax(rows[i]);
      range = {std::min(range.least, least), std::max(range.greatest, greatest)};
      const float squares =
          std::inner_product(rows[i].begin(), rows[i].end(), rows[i].begin(), 0.F);
      if (!std::isfinite(squares)) return BadInput("'", name, "' is not finite");
      sizes.push_back(std::sqrt(squares / static_cast<float>(rows.columns)));
    }
  }
  range.typical = Median(sizes);
  return range;
}

Status Measure(Program& program, std::span<const std::vector<int64_t>> sequences,
               std::set<std::string> wanted, std::map<std::string, ObservedRange>& ranges) {
  std::vector<Arrays> frames;
  for (const std::vector<int64_t>& tokens : sequences) {
    ABSL_ASSIGN_OR_RETURN(frames.emplace_back(), program.FirstFrame(tokens));
  }
  for (size_t step = 0; step < program.size() && !wanted.empty(); ++step) {
    ABSL_RETURN_IF_ERROR(program.Run(step, frames));
    program.Close(step);
    for (const Value* output : program.segment(step).outputs) {
      const std::string& name = output->name();
      if (wanted.erase(name) > 0) {
        ABSL_ASSIGN_OR_RETURN(ranges[name], RangeOf(name, frames));
      }
      if (program.IsReadFrom(step + 1, name)) continue;
      for (Arrays& frame : frames) frame.erase(name);
    }
  }
  return wanted.empty() ? OkStatus() : BadInput("no step gives '", *wanted.begin(), "'");
}

}  // namespace

RangeMeter MakeRangeMeter(const Source& source, std::optional<CalibrationOptions> thorough,
                          int64_t context, int threads) {
  return [&source, thorough = std::move(thorough), context, threads](
             const Model& model,
             std::span<const std::string> names) -> StatusOr<std::map<std::string, ObservedRange>> {
    ABSL_ASSIGN_OR_RETURN(Sequences sequences, SequencesFor(source, *model.graph, thorough));
    int64_t longest = 0;
    for (std::vector<int64_t>& tokens : sequences) {
      tokens.resize(std::min<int64_t>(std::ssize(tokens), context));
      longest = std::max<int64_t>(longest, std::ssize(tokens));
    }
    Program program(model, longest, names, threads);
    std::map<std::string, ObservedRange> ranges;
    ABSL_RETURN_IF_ERROR(Measure(program, sequences, {names.begin(), names.end()}, ranges));
    return ranges;
  };
}

}  // namespace npuc

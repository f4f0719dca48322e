#include "api/evaluate_encoder.h"

#include "api/encode.h"
#include "exec/accuracy.h"
#include "exec/encoder/documents.h"
#include "ir/extract.h"
#include "validate/check_chat.h"
#include "validate/origin.h"
#include "weights/checksum.h"

namespace npuc {
namespace {

struct TrialTexts {
  std::vector<std::string> queries;
  std::vector<std::string> texts;
};

// For a reranker, a text with no query has the query before it; and the first such text is a query.
StatusOr<TrialTexts> ReadTrialTexts(std::string_view bytes, bool ranks, int64_t most) {
  ABSL_ASSIGN_OR_RETURN(std::vector<Document> documents, ParseDocuments(bytes));
  TrialTexts trial;
  std::optional<std::string> query;
  for (Document& document : documents) {
    if (document.text.empty() || std::ssize(trial.texts) == most) continue;
    if (document.query) query = std::move(document.query);
    if (ranks && !query) {
      query = std::move(document.text);
      continue;
    }
    trial.queries.push_back(query.value_or(""));
    trial.texts.push_back(std::move(document.text));
  }
  if (trial.texts.size() < 2)
    return BadInput("it needs at least two texts, each on a line",
                    ranks ? ", after a line with the query" : "");
  return trial;
}

}  // namespace

StatusOr<EncoderEvaluation> EvaluateEncoder(const EvaluateOptions& options, const Source& source,
                                            const EncoderArtifact& artifact) {
  const Manifest& manifest = artifact.manifest();
  const EncoderSetup& setup = *manifest.encoder;
  if (setup.width != source.encoder->width)
    return BadInput("the bundle gives ", setup.width, " numbers for a text, and the source ",
                    source.encoder->width);
  ABSL_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(options.text, kLargestDocumentList));
  ABSL_ASSIGN_OR_RETURN(
      const TrialTexts trial,
      Within(ReadTrialTexts(bytes, setup.ranks, options.texts), PathText(options.text)));
  EncoderEvaluation evaluation{std::ssize(trial.texts), Checksum(AsBytes(bytes))};
  ABSL_ASSIGN_OR_RETURN(evaluation.notes, CompareOrigins(manifest, source, options.threads));

  std::vector<size_t> cut;
  const auto run = [&](const char* phase, Model model, const EncoderSetup& own,
                       const FileSet& files, int64_t length) -> StatusOr<std::vector<float>> {
    ABSL_ASSIGN_OR_RETURN(const SequenceMaker maker, SequenceMaker::Open(own, files, length));
    ABSL_ASSIGN_OR_RETURN(const auto sequences, MakeSequences(maker, *model.graph, trial.queries,
                                                              trial.texts, options.threads));
    cut.clear();
    for (size_t i = 0; i < sequences.size(); ++i) {
      if (sequences[i].cut > 0) cut.push_back(i);
    }
    ABSL_ASSIGN_OR_RETURN(const LoadedEncoder encoder,
                          LoadEncoderOnCpu(std::move(model), options.threads));
    return RunEncoder(encoder, sequences, own.width, options.threads, [&](size_t done) {
      if (options.progress) options.progress(phase, done, sequences.size());
    });
  };
  // What a shorter --max-seq-len cuts off is a loss too.
  const int64_t length = manifest.options.max_seq_len;
  const int64_t own_length =
      std::min(std::max(length, std::min(source.encoder->max_tokens, kLongestByDefault)),
               *source.context_length);
  ABSL_ASSIGN_OR_RETURN(const std::vector<float> expected,
                        Within(run("running the source", CopyInFp32(source.model()),
                                   *source.encoder, source.chat.files, own_length),
                               "the source"));
  ABSL_ASSIGN_OR_RETURN(const FileSet files, ListedFiles(options.bundle, manifest));
  ABSL_ASSIGN_OR_RETURN(
      const std::vector<float> actual,
      Within(run("running the bundle", Clone(artifact.model()), setup, files, length),
             "the bundle"));
  if (!cut.empty()) evaluation.notes.push_back("in the bundle, " + DescribeCuts(cut, length));
  if (setup.ranks) {
    CompareScores(expected, actual, trial.queries, evaluation);
  } else {
    CompareEmbeddings(expected, actual, setup.width, options.threads, evaluation);
  }
  return evaluation;
}

}  // namespace npuc

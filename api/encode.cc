#include "api/encode.h"

#include "api/opening.h"
#include "exec/encoder/documents.h"
#include "ir/encoder_graph.h"
#include "ir/extract.h"
#include "support/parallel.h"
#include "support/text.h"
#include "targets/registry.h"
#include "validate/check_chat.h"

namespace npuc {

StatusOr<std::vector<TokenSequence>> MakeSequences(const SequenceMaker& maker, const Graph& encoder,
                                                   std::span<const std::string> queries,
                                                   std::span<const std::string> texts, int threads,
                                                   size_t first) {
  const int64_t vocabulary = EncoderVocabulary(encoder);
  std::vector<TokenSequence> sequences(texts.size());
  ABSL_RETURN_IF_ERROR(ParallelFor(texts.size(), threads, [&](size_t i) -> Status {
    const std::string& query = queries[std::min(i, queries.size() - 1)];
    if (std::max(texts[i].size(), query.size()) > kLargestDocument)
      return BadInput("text ", first + i + 1, " is over ", FormatBytes(kLargestDocument),
                      "; cut it into passages");
    ABSL_ASSIGN_OR_RETURN(sequences[i],
                          Within(maker.Make(query, texts[i]), "text ", first + i + 1));
    if (const Ints& ids = sequences[i].ids; !ids.empty() && std::ranges::max(ids) >= vocabulary) {
      return BadInput("text ", first + i + 1, " has the token ", std::ranges::max(ids),
                      ", but the model has only ", vocabulary,
                      "; is the tokenizer another model's?");
    }
    return OkStatus();
  }));
  return sequences;
}

StatusOr<Encoded> EncodeTexts(const EncodeOptions& options, std::span<const std::string> texts,
                              absl::FunctionRef<Status(std::span<const float>)> take) {
  // Among so many texts, each finds others of its length.
  constexpr size_t kTextsAtOnce = 4096;
  ABSL_ASSIGN_OR_RETURN(const Manifest manifest,
                        LoadManifestFor(options.query ? "rank" : "embed", options.bundle));
  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<Artifact> artifact,
                        OpenToRun(options.bundle, manifest));
  const Model& model = AsEncoder(*artifact).model();
  const EncoderSetup& setup = *manifest.encoder;
  Encoded encoded{.device = {}, .max_seq_len = manifest.options.max_seq_len};
  ABSL_ASSIGN_OR_RETURN(const FileSet files, ListedFiles(options.bundle, manifest));
  ABSL_ASSIGN_OR_RETURN(const SequenceMaker maker,
                        SequenceMaker::Open(setup, files, encoded.max_seq_len, options.prompt));

  LoadedEncoder encoder;
  const auto load = [&](const VendorRuntime& runtime) -> Status {
    ABSL_ASSIGN_OR_RETURN(encoder, runtime.load_encoder({.threads = options.threads}));
    return OkStatus();
  };
  ABSL_ASSIGN_OR_RETURN(encoded.device,
                        LoadOnDevice(options.device, manifest, *artifact, options.log, load));
  if (encoded.device.kind == RunsOn::kCpu) {
    ABSL_ASSIGN_OR_RETURN(encoder, Within(LoadEncoderOnCpu(Clone(model), options.threads),
                                          "the bundle does not run"));
  }

  const std::string query = options.query.value_or("");
  for (size_t first = 0; first < texts.size(); first += kTextsAtOnce) {
    const std::span some = texts.subspan(first, std::min(kTextsAtOnce, texts.size() - first));
    ABSL_ASSIGN_OR_RETURN(
        const std::vector<TokenSequence> sequences,
        MakeSequences(maker, *model.graph, {&query, 1}, some, options.threads, first));
    const auto progress = [&](size_t done) {
      if (options.progress) options.progress(first + done, texts.size());
    };
    ABSL_ASSIGN_OR_RETURN(const std::vector<float> rows,
                          RunEncoder(encoder, sequences, setup.width, options.threads, progress));
    for (size_t i = 0; i < sequences.size(); ++i) {
      if (sequences[i].cut > 0) encoded.cut.push_back(first + i);
      ABSL_RETURN_IF_ERROR(take(std::span(rows).subspan(i * setup.width, setup.width)));
    }
  }
  return encoded;
}

std::string DescribeCuts(std::span<const size_t> cut, int64_t max_seq_len) {
  constexpr size_t kMostNamed = 5;
  if (cut.empty()) return "";
  std::string text = StrCat(Plural(cut.size(), "text"), cut.size() == 1 ? " is" : " are",
                            " cut to ", max_seq_len, " tokens: number ");
  for (size_t i = 0; i < std::min(cut.size(), kMostNamed); ++i)
    absl::StrAppend(&text, i > 0 ? ", " : "", cut[i] + 1);
  return cut.size() > kMostNamed ? text + ", ..." : text;
}

}  // namespace npuc

#include "targets/coreml/emit.h"

#include "targets/coreml/chunks.h"
#include "targets/coreml/interface.h"
#include "targets/coreml/mil/ops.h"
#include "targets/coreml/neural_engine.h"
#include "targets/coreml/npy_file.h"
#include "targets/coreml/options.h"
#include "targets/coreml/package_files.h"
#include "targets/coreml/passes/passes.h"
#include "targets/coreml/stateful/meta.h"
#include "targets/coreml/stateful/programs.h"
#include "targets/coreml/write_package.h"
#include "targets/files.h"
#include "weights/views/cast.h"

namespace npuc::coreml {
namespace {

// A state whose last axis is no multiple of this has been seen not to load.
constexpr int64_t kStateAlignment = 32;

Status EmitStateless(const Module& module, const BuildOptions& options, Build& build) {
  const Model& lowered = module.main();
  const std::string& name = build.manifest.options.model_name;
  const auto count = static_cast<int>(options.values.Integer(kChunks).value_or(1));
  ABSL_ASSIGN_OR_RETURN(const std::vector<size_t> borders, ChunkBorders(*lowered.graph, count));
  ABSL_ASSIGN_OR_RETURN(std::vector<Model> chunks, CutIntoChunks(lowered, borders));
  for (int index = 0; index < count; ++index) {
    ABSL_RETURN_IF_ERROR(GiveInterface(*chunks[index].graph, index + 1 == count));
    mil::Program program;
    program.push_back(mil::Function::Of(mil::kMainFunction, std::move(chunks[index])));
    const std::string part = count == 1 ? "" : StrCat("_", index + 1, "of", count);
    ABSL_RETURN_IF_ERROR(AddPackage(program, StrCat(name, part, ".mlpackage"),
                                    "; the stateful form keeps within that", build));
  }
  if (std::optional<Tensor> embeddings = EmbeddingTableOf(module)) {
    embeddings = CastFinite(*embeddings, DType::kFloat16);
    build.files.push_back(NpyFile(EmbeddingFileName(name), *embeddings));
    build.report.memory.cpu_weight_bytes = embeddings->byte_size();
  }
  return OkStatus();
}

Status EmitStateful(const Module& module, const BuildOptions& options, const NeuralEngine& engine,
                    Build& build) {
  const Model& decode = *module.Find(Function::Role::kDecode);
  const Model& prefill = *module.Find(Function::Role::kPrefill);
  const std::optional<Tensor> embeddings = EmbeddingTableOf(module);
  if (!embeddings)
    return BadInput("the stateful form needs a model that takes token ids, not embeddings");
  const int64_t tokens = prefill.graph->inputs()[kRows]->type.dim(1).size();
  std::optional<int> count;
  if (options.values.Has(kChunks)) count = options.values.Integer(kChunks);
  ABSL_ASSIGN_OR_RETURN(const mil::Program lookup,
                        stateful::EmbeddingProgram(*embeddings, engine.rounds_table, tokens));
  ABSL_ASSIGN_OR_RETURN(const std::vector<mil::Program> chunks,
                        stateful::LayerPrograms(decode, prefill, count));
  ABSL_ASSIGN_OR_RETURN(const mil::Program head, stateful::HeadProgram(decode));
  Manifest::Options& recorded = build.manifest.options;
  stateful::Meta meta{.prefix = recorded.model_name,
                      .context_length = recorded.max_seq_len,
                      .prefill_length = tokens,
                      .chunks = std::ssize(chunks),
                      .head_parts = std::ssize(head[0].graph().outputs())};
  if (engine.palette_bits > 0) meta.layer_bits = StrCat(engine.palette_bits);
  if (engine.head_bits > 0) meta.head_bits = StrCat(engine.head_bits);
  const std::vector<std::string> names = meta.PackageNames();
  ABSL_RETURN_IF_ERROR(AddPackage(lookup, names.front(), "", build));
  for (size_t i = 0; i < chunks.size(); ++i)
    ABSL_RETURN_IF_ERROR(AddPackage(chunks[i], names[1 + i], "", build));
  ABSL_RETURN_IF_ERROR(AddPackage(head, names.back(), "", build));
  build.files.push_back(FileLayout::OfBytes(stateful::kMetaFile, meta.ToYaml()));

  recorded.of_target[kPrefillLengthKey] = tokens;
  recorded.of_target[kVocabularyKey] = decode.graph->outputs()[kLogits]->type.dim(-1).size();
  const Ints state = mil::DimsOf(decode.graph->inputs()[kFirstCache]);

  if (state.back() % kStateAlignment != 0) {
    build.report.warnings.push_back(
        StrCat("the state is ", ToString(state), ", and states whose last axis is no multiple of ",
               kStateAlignment, " have failed to load on the Neural Engine"));
  }
  return OkStatus();
}

// ANEMLL's hosts take the end tokens from config.json.
void AddChatWithModelConfig(ChatSetup chat, Build& build) {
  constexpr char kModelConfigFile[] = "config.json";
  const Json stated = chat.files.Object(kModelConfigFile).value_or(Json::object());
  Json config = stated;
  chat.tokens.WriteTo(config);
  if (config != stated || stated.empty()) chat.files.Put(kModelConfigFile, DumpJson(config));
  AddChatSetup(chat, build);
}

}  // namespace

int PaletteBits(const BuildOptions& options) {
  if (!options.values.Has(kPalettize)) return options.quantization.rounds_floats() ? 8 : 0;
  return static_cast<int>(options.values.Integer(kPalettize).value_or(0));
}

void RecordWeightFormats(const NeuralEngine& engine, Build& build) {
  Manifest::Options& recorded = build.manifest.options;
  recorded.of_target[kPaletteBitsKey] = build.report.bits = engine.palette_bits;
  build.report.palette_group = engine.palette_group;
  recorded.quantization.embedding = engine.rounds_table ? "int8" : "";
  recorded.changes.rounds_embedding = engine.rounds_table;
}

std::vector<std::string> FilesOfPackages(const Manifest& manifest) {
  std::vector<std::string> files;
  for (const Manifest::Partition& package : manifest.partitions) {
    for (const std::string_view file : {kPackageManifest, kProgramFile, kBlobFile})
      files.push_back(StrCat(package.file, file));
  }
  return files;
}

Status EmitPackages(const Lowered& lowered, Build& build) {
  const auto& [source, options, contract] = lowered;
  const NeuralEngine& engine = EngineOf(*contract.device);
  RecordWeightFormats(engine, build);
  build.manifest.options.quantization.head = options.quantization.head;
  Module& module = source.module;
  const bool is_stateful = contract.prefill_length > 0;
  if (is_stateful) stateful::SplitFunctions(module);
  const Model& decode = is_stateful ? *module.Find(Function::Role::kDecode) : module.main();
  build.Account(*decode.graph, lowered.layers(), LikelyDevice, WorkOfMil);
  ABSL_RETURN_IF_ERROR(is_stateful ? EmitStateful(module, options, engine, build)
                                   : EmitStateless(module, options, build));
  AddChatWithModelConfig(source.chat, build);
  return OkStatus();
}

}  // namespace npuc::coreml

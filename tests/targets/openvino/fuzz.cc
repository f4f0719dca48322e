#include "frontends/tokenizer/lower.h"
#include "targets/openvino/bundle.h"
#include "targets/openvino/ir/reader.h"
#include "targets/openvino/tokenizer/from_graph.h"
#include "targets/openvino/tokenizer/pipelines.h"
#include "tests/fuzz/targets.h"

namespace npuc::fuzz {
namespace {

StatusOr<std::shared_ptr<const File>> PutConstants(std::string_view input, const fs::path& folder) {
  ABSL_RETURN_IF_ERROR(Put(folder / "model.bin", Parts(input).second, kMiB));
  return File::Open(folder / "model.bin");
}

Status Ir(std::string_view input, const fs::path& folder) {
  ABSL_ASSIGN_OR_RETURN(const auto file, PutConstants(input, folder));
  return openvino::Bundle::Read(Parts(input).first, file, {}).status();
}

Status TokenizerIr(std::string_view input, const fs::path& folder) {
  ABSL_ASSIGN_OR_RETURN(const auto file, PutConstants(input, folder));
  ABSL_ASSIGN_OR_RETURN(const openvino::ParsedIr ir,
                        openvino::Parse(Parts(input).first, file, openvino::Dialect::kTokenizer));
  const Graph& graph = *ir.model.graph;
  return graph.outputs().size() == 1 ? openvino::DetokenizerFromGraph(graph).status()
                                     : openvino::TokenizerFromGraph(graph).status();
}

Status TokenizerJson(std::string_view input, const fs::path& /*folder*/) {
  FileSet files;
  files.Put(kTokenizerFile, std::string(input));
  return openvino::LowerBothWays(files).status();
}

const Registered kTargets({{"openvino", Ir},
                           {"openvino_tokenizer_ir", TokenizerIr},
                           {"openvino_tokenizer_json", TokenizerJson}});

}  // namespace
}  // namespace npuc::fuzz

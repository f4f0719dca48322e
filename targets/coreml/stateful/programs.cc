#include "targets/coreml/stateful/programs.h"

#include <algorithm>

#include "ir/extract.h"
#include "targets/coreml/chunks.h"
#include "targets/coreml/mil/builder.h"
#include "targets/coreml/mil/decode_step.h"
#include "targets/coreml/neural_engine.h"
#include "targets/coreml/passes/passes.h"
#include "targets/coreml/passes/pieces.h"
#include "targets/coreml/stateful/names.h"
#include "weights/quantize/int8_rows.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"

namespace npuc::coreml::stateful {
namespace {

Value* Named(Value* value, std::string name) {
  value->graph()->Rename(*value, std::move(name));
  return value;
}

mil::Program ProgramOf(mil::Function function) {
  mil::Program program;
  program.push_back(std::move(function));
  return program;
}

StatusOr<Model> Lookup(const Tensor& table, bool is_int8, int64_t tokens) {
  Model model;
  model.SetOpset(mil::kDomain, mil::kOpset);
  mil::Builder builder(model.graph->return_node());
  builder.SetPlace("embedding", {});
  Value* ids = builder.Input(kTokens, {1, tokens}, DType::kInt32);
  const auto integer = [&](int64_t value) { return builder.Integers("id", {value}); };
  const Ints heights = PieceWidths(table.dims()[0]);
  Value* rows = nullptr;
  int64_t first = 0;
  for (const int64_t height : heights) {
    Value* within = ids;
    if (first > 0)
      within = builder.Add("maximum", {builder.Add("sub", {ids, integer(first)}), integer(0)});
    if (first + height < table.dims()[0])
      within = builder.Add("minimum", {within, integer(height - 1)});
    Value* found = builder.Gather(builder.Table(Rows(table, first, height), is_int8), within, 0);
    if (rows) {
      Value* is_reached = builder.Add("less_equal", {integer(first), builder.AppendAxis(ids)});
      found = builder.Add("select", {is_reached, found, rows});
    }
    rows = found;
    first += height;
  }
  model.graph->AddOutput(*Named(rows, kRows));
  ABSL_RETURN_IF_ERROR(builder.status());
  return model;
}

Model WithoutHead(const Model& function) {
  const Graph& graph = *function.graph;
  return Extract(function, graph.inputs(), std::span(graph.outputs()).subspan(kHiddenStates));
}

Node* ReaderOf(const Value& state) {
  const auto reads = [](const Use& use) { return use.node->Is(mil::kReadState); };
  return std::ranges::find_if(state.uses(), reads)->node;
}

// Makes each cache of a chunk the version of the state that the cache before it left.
Status ThreadState(Graph& graph, bool gives_one_row) {
  const std::vector<Value*> inputs = graph.inputs();
  const std::vector<Value*> outputs = graph.outputs();
  for (size_t cache = 1; kFirstCache + cache < inputs.size(); ++cache) {
    Value& past = *inputs[kFirstCache + cache];
    Value& written = *outputs[cache];
    Node& repeated_read = *ReaderOf(past);
    Graph::ReplaceUses(*repeated_read.output(), *ReaderOf(written)->output());
    graph.Erase(repeated_read);
    Graph::ReplaceUses(past, written);
  }
  mil::Builder builder(graph.return_node());
  builder.SetPlace("result", graph.nodes().back()->origin);
  Value* rows = outputs[0];
  if (const Ints dims = mil::DimsOf(rows); gives_one_row && dims.size() == 3)
    rows = builder.Slice(rows, {0, 0, 0}, {1, 1, dims[2]});
  graph.SetInputs({Named(inputs[coreml::kRows], kRows), Named(inputs[kPositions], kPositionIds),
                   Named(inputs[kMask], kCausalMask), Named(inputs[kWritePlace], kFirstPosition),
                   Named(inputs[kFirstCache], kState)});
  graph.SetOutputs({Named(rows, kNewRows), outputs.back()});
  return builder.status();
}

}  // namespace

void SplitFunctions(Module& module) {
  const Model& both = module.main();
  const std::span inputs(both.graph->inputs());
  const std::span outputs(both.graph->outputs());
  module.Add(Function::Role::kDecode,
             Extract(both, inputs.first(inputs.size() / 2), outputs.first(outputs.size() / 2)));
  module.Add(Function::Role::kPrefill,
             Extract(both, inputs.last(inputs.size() / 2), outputs.last(outputs.size() / 2)));
}

StatusOr<mil::Program> EmbeddingProgram(const Tensor& table, bool is_int8, int64_t prefill_length) {
  mil::Function function{.name = mil::kMainFunction};
  for (const int64_t tokens : {int64_t{1}, prefill_length}) {
    ABSL_ASSIGN_OR_RETURN(function.shapes.emplace_back(), Lookup(table, is_int8, tokens));
  }
  return ProgramOf(std::move(function));
}

StatusOr<std::vector<mil::Program>> LayerPrograms(const Model& decode, const Model& prefill,
                                                  std::optional<int> count) {
  const std::array layers = {WithoutHead(decode), WithoutHead(prefill)};
  if (!count) count = FewestChunks(*layers[1].graph, kLargestFileOnIphone);
  ABSL_ASSIGN_OR_RETURN(const std::vector<size_t> borders, ChunkBorders(*layers[0].graph, *count));
  std::vector<mil::Program> programs(*count);
  for (const bool is_prefill : {false, true}) {
    ABSL_ASSIGN_OR_RETURN(std::vector<Model> chunks,
                          CutIntoChunks(layers[is_prefill ? 1 : 0], borders));
    for (size_t i = 0; i < chunks.size(); ++i) {
      // No caller reads the last chunk's result of a prefill.
      ABSL_RETURN_IF_ERROR(ThreadState(*chunks[i].graph, is_prefill && i + 1 == chunks.size()));
      programs[i].push_back(mil::Function::Of(is_prefill ? kPrefillFunction : kDecodeFunction,
                                              std::move(chunks[i]), true));
    }
  }
  return programs;
}

StatusOr<mil::Program> HeadProgram(const Model& decode) {
  const std::span outputs(decode.graph->outputs());
  Model head = Extract(decode, outputs.subspan(kHiddenStates, 1), outputs.subspan(kLogits, 1));
  Graph& graph = *head.graph;
  if (graph.inputs().size() > 1)
    return BadInput("its logits depend on more than the hidden states");
  Named(graph.inputs()[0], kRows);
  mil::Builder builder(graph.return_node());
  builder.SetPlace("result", graph.nodes().back()->origin);
  Value* logits = graph.outputs()[0];
  const Ints widths = PieceWidths(logits->type.dim(-1).size());
  std::vector<Value*> parts = builder.Split(logits, widths, -1);
  for (size_t i = 0; i < parts.size(); ++i) {
    parts[i] = builder.Reshape(parts[i], {1, 1, widths[i]});
    if (const int64_t missing = widths[0] - widths[i]; missing > 0) {
      const Tensor padding = Tensor::FromFloats(DType::kFloat16, {1, 1, missing},
                                                std::vector<float>(missing, mil::kMasked));
      parts[i] = builder.Concat({parts[i], builder.Constant("padding", padding)}, -1);
    }
    Named(parts[i], LogitsName(i));
  }
  graph.SetOutputs(parts);
  graph.EraseUnread(graph.nodes());
  ABSL_RETURN_IF_ERROR(builder.status());
  return ProgramOf(mil::Function::Of(mil::kMainFunction, std::move(head)));
}

}  // namespace npuc::coreml::stateful

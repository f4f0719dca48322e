#include "targets/coreml/checks/interfaces.h"

#include <absl/strings/str_join.h>

#include "targets/coreml/mil/decode_step.h"
#include "targets/coreml/mil/ops.h"
#include "targets/coreml/stateful/names.h"

namespace npuc::coreml {
namespace {

using Interface = std::map<std::string, Type>;

Type Halves(const Ints& dims) { return mil::TypeOf(DType::kFloat16, dims); }
Type Integers(const Ints& dims) { return mil::TypeOf(DType::kInt32, dims); }

Interface InterfaceOf(std::span<Value* const> values) {
  Interface interface;
  for (const Value* value : values) interface[value->name()] = value->type;
  return interface;
}

Status Expect(const char* side, std::span<Value* const> values, const Interface& wanted) {
  const Interface given = InterfaceOf(values);
  if (given == wanted && values.size() == wanted.size()) return OkStatus();
  const auto text = [](const Interface& interface) {
    return absl::StrJoin(interface, ", ", [](std::string* out, const auto& entry) {
      absl::StrAppend(out, entry.first, " ", ToString(entry.second));
    });
  };
  return BadInput("its ", side, " are ", text(given), ", and not ", text(wanted));
}

Status ExpectFunctions(const mil::Program& program, const std::vector<std::string>& names,
                       size_t shapes, bool has_state) {
  if (!std::ranges::equal(program, names, {}, &mil::Function::name))
    return BadInput("its functions are not ", absl::StrJoin(names, ", as the default, and "));
  for (const mil::Function& function : program) {
    if (function.has_state != has_state)
      return BadInput("its function '", function.name,
                      has_state ? "' has no state" : "' has a state");
    if (function.shapes.size() != shapes)
      return BadInput("it takes ", function.shapes.size(), " shapes, not ", shapes);
  }
  return OkStatus();
}

}  // namespace

Status CheckStepInterface(const mil::Program& program, const Packages& packages, bool has_logits) {
  ABSL_RETURN_IF_ERROR(ExpectFunctions(program, {mil::kMainFunction}, 1, false));
  const Graph& graph = program[0].graph();
  const int64_t length = packages.cache_length;
  const Type rows = Halves({1, packages.width, 1, 1});
  const Type cache =
      Halves({1, InterfaceOf(graph.inputs())[mil::kCaches[0]].dim(1).size(), 1, length});
  ABSL_RETURN_IF_ERROR(Expect("inputs", graph.inputs(),
                              {{mil::kEmbeddings, rows},
                               {mil::kPosition, Integers({1})},
                               {mil::kCaches[0], cache},
                               {mil::kCaches[1], cache},
                               {mil::kPaddingMask, Halves({1, length})},
                               {mil::kUpdateMask, Halves({1, length})}}));
  Interface outputs = {
      {mil::kHiddenStates, rows}, {mil::kNewCaches[0], cache}, {mil::kNewCaches[1], cache}};
  if (has_logits)
    outputs[mil::kLogits] =
        Halves({1, 1, InterfaceOf(graph.outputs())[mil::kLogits].dim(2).size()});
  return Expect("outputs", graph.outputs(), outputs);
}

Status CheckLookupInterface(const mil::Program& program, const Packages& packages) {
  ABSL_RETURN_IF_ERROR(ExpectFunctions(program, {mil::kMainFunction}, 2, false));
  for (const size_t shape : {0, 1}) {
    const Graph& graph = *program[0].shapes[shape].graph;
    const int64_t tokens = shape == 0 ? 1 : packages.prefill_length;
    ABSL_RETURN_IF_ERROR(
        Expect("inputs", graph.inputs(), {{stateful::kTokens, Integers({1, tokens})}}));
    ABSL_RETURN_IF_ERROR(Expect("outputs", graph.outputs(),
                                {{stateful::kRows, Halves({1, tokens, packages.width})}}));
  }
  return OkStatus();
}

Status CheckChunkInterface(const mil::Program& program, const Packages& packages) {
  ABSL_RETURN_IF_ERROR(
      ExpectFunctions(program, {stateful::kDecodeFunction, stateful::kPrefillFunction}, 1, true));
  // One state object serves both functions of all chunks.
  const Graph& first = packages.programs.empty() ? program[0].graph() : *packages.programs[0].graph;
  const Type& state = first.inputs().back()->type;
  const int64_t length = packages.cache_length;
  for (const mil::Function& function : program) {
    const int64_t tokens = &function == program.data() ? 1 : packages.prefill_length;
    const Type rows = Halves({1, tokens, packages.width});
    Status status =
        Expect("inputs", function.graph().inputs(),
               {{stateful::kRows, rows},
                {stateful::kPositionIds, Integers({tokens})},
                {stateful::kCausalMask, Halves({1, 1, tokens, length})},
                {stateful::kFirstPosition, Integers({1})},
                {stateful::kState,
                 Halves({state.dim(0).size(), state.dim(1).size(), length, state.dim(3).size()})}});
    // Only the last chunk's prefill may give one row, which the check of the next chunk enforces.
    const std::span<Value* const> results = ResultsOf(function);
    const bool is_short = results.size() == 1 && results[0]->type == rows.WithDim(1, 1);
    status.Update(
        Expect("outputs", results, {{stateful::kNewRows, is_short ? results[0]->type : rows}}));
    ABSL_RETURN_IF_ERROR(Within(status, "function '", function.name, "'"));
  }
  if (!packages.prefills.empty() &&
      packages.prefills.back().graph->outputs()[0]->type.dim(1) != packages.prefill_length)
    return BadInput("the prefill function of the chunk before it gives only one row");
  return OkStatus();
}

Status CheckHeadInterface(const mil::Program& program, const Packages& packages) {
  ABSL_RETURN_IF_ERROR(ExpectFunctions(program, {mil::kMainFunction}, 1, false));
  const Graph& graph = program[0].graph();
  ABSL_RETURN_IF_ERROR(
      Expect("inputs", graph.inputs(), {{stateful::kRows, Halves({1, 1, packages.width})}}));
  const int64_t parts = std::max<int64_t>(std::ssize(graph.outputs()), 1);
  Interface outputs;
  for (int64_t part = 0; part < parts; ++part)
    outputs[stateful::LogitsName(part)] = Halves({1, 1, CeilDiv(packages.vocabulary, parts)});
  return Expect("outputs", graph.outputs(), outputs);
}

}  // namespace npuc::coreml

#include "exec/logits.h"

#include <algorithm>

namespace npuc {

bool MapsTokensToLogits(const Graph& graph) {
  return std::ranges::count(graph.inputs(), "input_ids", &Value::name) > 0 &&
         std::ranges::count(graph.outputs(), "logits", &Value::name) > 0 &&
         UnknownInputs(graph).empty();
}

StatusOr<Array> LogitsOf(const Model& model, std::span<const int64_t> tokens, RunOptions options,
                         size_t chunk) {
  options.keeps_states = false;
  for (const size_t prefill : {tokens.size(), size_t{1}}) {
    const Prompt prompt{
        .tokens = {tokens.begin(), tokens.end()}, .prefill = prefill, .chunk = chunk};
    ABSL_ASSIGN_OR_RETURN(Trace trace, Run(model, prompt, options));
    Array logits = JoinSteps(std::move(trace), "logits");
    if (logits.dims[0] == std::ssize(tokens)) return logits;
  }
  return BadInput("the model does not give a row of logits for each token");
}

Array JoinSteps(Trace trace, const std::string& name) {
  Array joined = std::move(trace[0][name]);
  for (Arrays& step : std::span(trace).subspan(1))
    joined.bytes += std::exchange(step[name], {}).bytes;
  const auto width = static_cast<int64_t>(joined.width());
  const int64_t row_bytes = IsActivationType(joined.dtype) ? width * BitWidth(joined.dtype) / 8 : 0;
  joined.dims = {row_bytes > 0 ? std::ssize(joined.bytes) / row_bytes : 0, width};
  return joined;
}

}  // namespace npuc

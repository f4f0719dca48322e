// Gather(table, positions)  ->  Gather(the table's first rows, positions), and fixed shapes if the
// target needs those.
#include "passes/lower/fit_length.h"

#include "ir/encoder_graph.h"
#include "passes/core/pass.h"
#include "passes/utils/edits.h"
#include "weights/views/matrix_views.h"

namespace npuc {
namespace {

bool CutTableOfPositions(Node& lookup, PassContext& context) {
  const int64_t length = context.contract().max_seq_len;
  const std::optional<Tensor> table = lookup.input(0)->constant();
  if (lookup.input(1)->name() != kEncoderPositionsName || !table || table->dims().size() != 2 ||
      table->dims()[0] <= length)
    return false;
  SetConstantInput(lookup, 0, Rows(*table, 0, length));
  return true;
}

Status FixShapes(PassContext& context) {
  if (!context.contract().has_fixed_shapes) return OkStatus();
  context.Count();
  return FixEncoderShapes(context.model(), context.contract().max_seq_len);
}

const Registered kPass(
    {std::string(kFitLength),
     "Cuts an encoder's tables of positions to --max-seq-len, and fixes its shapes for an NPU",
     {ForEach("tables", {"", "Gather"}, CutTableOfPositions), {"shapes", FixShapes}},
     Stage::kFixed});

}  // namespace
}  // namespace npuc

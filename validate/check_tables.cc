#include "validate/check_tables.h"

#include "ir/builder.h"
#include "weights/cast.h"

namespace npuc {
namespace {

// The bundle's fp16 rows are a tensor of their own, which the manifest may name.
void PutTable(const Tensor& table, Value& rows, Model& restored) {
  Node& old = *rows.producer();
  GraphBuilder builder(restored, old.next(), old.name);
  Value* stored = builder.Constant("table", CastFinite(table, DType::kFloat32));
  Value* fresh =
      builder.Add("Identity", {builder.Add("Gather", {stored, old.input(1)}, old.attributes)});
  Graph::Supersede(rows, *fresh);
  restored.graph->EraseUnread({&old});
}

}  // namespace

// The quantizer narrows a table that was quantized in the source's file to fp16.
std::vector<Failure> RestoreTables(const Graph& exact, std::vector<Tensor> stored,
                                   Model& restored) {
  const ValueMap values = ValuesByName(*restored.graph);
  std::vector<Failure> failures;
  for (const Node* lookup : exact.nodes()) {
    const std::optional<Tensor> source = TableOf(*lookup);
    const auto found =
        source ? std::ranges::find(stored, source->dims(), &Tensor::dims) : stored.end();
    if (found == stored.end()) continue;
    const Tensor table = std::move(*found);
    stored.erase(found);
    if (source->dtype() != DType::kFloat32 || table.dtype() != DType::kFloat16) continue;
    if (!HaveSameBytes(table, CastFinite(*source, DType::kFloat16))) {
      failures.push_back({StrCat("the table '", lookup->input(0)->name(),
                                 "' is not the source's, rounded to f16")});
      continue;
    }
    PutTable(table, *values.at(lookup->output()->name()), restored);
  }
  return failures;
}

}  // namespace npuc

#include "targets/coreml/passes/stepper.h"

#include <algorithm>
#include <numeric>

#include "weights/cast.h"
#include "weights/matrix_views.h"

namespace npuc::coreml {
namespace {

// If positions at this stride agree, all positions between them are taken to agree.
constexpr int64_t kStride = 64;
constexpr size_t kMostRuns = 8;

std::optional<int64_t> NumberOf(const Value& value, Facts& facts) {
  const Dense* data = facts.DataOf(value);
  return data && data->values.size() == 1 ? std::optional(data->integers()[0]) : std::nullopt;
}

// The constant that the value is at this step, or null.
const Value* ChosenConstant(const Value* value, Facts& facts) {
  while (value && !value->constant()) {
    const Node* producer = value->producer();
    if (producer && producer->IsAnyOf({"Identity", "Cast"})) {
      value = producer->input(0);
      continue;
    }
    if (!producer || !producer->IsAnyOf({"If"}) || !producer->input(0)) return nullptr;
    const std::optional<int64_t> holds = NumberOf(*producer->input(0), facts);
    Graph* const* branch =
        holds ? producer->attributes.Get<Graph*>(*holds ? "then_branch" : "else_branch") : nullptr;
    value = branch ? (*branch)->return_node()->input(value->index()) : nullptr;
  }
  return value;
}

Status TooFewRows(int64_t rows) {
  return BadInput("its rotary tables have only ", rows, " rows; give a smaller --max-seq-len");
}

// Position p has the row p + offset of these tables.
struct Choice {
  std::array<const Value*, 2> tables;
  int64_t offset;

  bool operator==(const Choice&) const = default;
};

struct Run {
  int64_t first;
  Choice choice;
};

StatusOr<std::vector<Run>> FindRuns(int64_t positions,
                                    absl::FunctionRef<StatusOr<Choice>(int64_t)> choose) {
  std::vector<Run> runs;
  for (int64_t position = 0, known = -1; position < positions;) {
    ABSL_ASSIGN_OR_RETURN(const Choice choice, choose(position));
    const bool continues = !runs.empty() && runs.back().choice == choice;
    if (!continues && position > known + 1) {
      position = std::midpoint(known, position);
      continue;
    }
    if (!continues) runs.push_back({position, choice});
    if (runs.size() > kMostRuns) return BadInput("its position ids do not count the tokens");
    known = position;
    position = std::clamp(positions - 1, known + 1, known + kStride);
  }
  return runs;
}

StatusOr<Tensor> Joined(std::span<const Run> runs, size_t which, int64_t positions) {
  std::vector<Tensor> parts;
  for (size_t i = 0; i < runs.size(); ++i) {
    const Tensor table = *runs[i].choice.tables[which]->constant();
    const int64_t row = runs[i].first + runs[i].choice.offset;
    const int64_t count = (i + 1 < runs.size() ? runs[i + 1].first : positions) - runs[i].first;
    if (table.dims().size() != 2 || !IsActivationType(table.dtype()) ||
        (i > 0 && table.dims()[1] != parts[0].dims()[1])) {
      return BadInput("its rotary tables are no matrices of one width");
    }
    if (row < 0 || row + count > table.dims()[0]) return TooFewRows(table.dims()[0]);
    parts.push_back(CastFinite(Rows(table, row, count), DType::kFloat16));
  }
  return Tensor::Concat({positions, parts[0].dims()[1]}, parts);
}

}  // namespace

Stepper::Stepper(const Model& model, const Value* tokens, const op::Gqa& attention)
    : model_(model), tokens_(tokens) {
  const auto read = InputsReadBy({attention.input(op::Gqa::kKeyLengths)});
  if (read.ok() && read->size() == 1 && read->front()->type.rank() == 2) mask_ = read->front();
}

std::unique_ptr<Facts> Stepper::At(int64_t past) const {
  const Step step{1, 1, past};
  std::unique_ptr<Facts> facts = FactsAt(model_, step, mask_);
  for (const Value* input : model_.graph->inputs()) {
    if (input == tokens_ || input == mask_ || input->type.dtype != DType::kInt64) continue;
    if (auto positions = PositionsAt(step, facts->TypeOf(*input)))
      facts->Assume(*input, *std::move(positions));
  }
  return facts;
}

bool Stepper::CountsPlainly(const op::Gqa& attention) const {
  return std::ranges::all_of(Ints{0, 5}, [&](int64_t past) {
    return NumberOf(*attention.input(op::Gqa::kKeyLengths), *At(past)) == past;
  });
}

StatusOr<RotaryRows> Stepper::RowsOf(const Value& cos, const Value& sin, const Value* ids,
                                     int64_t positions) const {
  const auto choose = [&](int64_t position) -> StatusOr<Choice> {
    const std::unique_ptr<Facts> facts = At(position);
    const std::array tables = {ChosenConstant(&cos, *facts), ChosenConstant(&sin, *facts)};
    if (!tables[0] || !tables[1]) return BadInput("its rotary tables are not constant");
    const std::optional<int64_t> row = ids ? NumberOf(*ids, *facts) : position;
    if (!row) return BadInput("its position ids do not follow from the cache's length");
    if (const int64_t rows = tables[0]->type.dim(0).size(); *row < 0 || *row >= rows)
      return TooFewRows(rows);
    return Choice{tables, *row - position};
  };
  ABSL_ASSIGN_OR_RETURN(const std::vector<Run> runs, FindRuns(positions, choose));
  ABSL_ASSIGN_OR_RETURN(Tensor cos_rows, Joined(runs, 0, positions));
  ABSL_ASSIGN_OR_RETURN(Tensor sin_rows, Joined(runs, 1, positions));
  return RotaryRows{std::move(cos_rows), std::move(sin_rows), runs.size() > 1 ? runs[1].first : 0};
}

}  // namespace npuc::coreml

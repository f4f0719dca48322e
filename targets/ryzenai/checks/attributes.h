#pragma once

#include <map>

#include "ir/graph.h"

namespace npuc::ryzenai {

// Compares rotary tables to their last row. All layers share them, so each pair is read once.
class TableComparison {
 public:
  // `rows` is the length to which the bundle's tables were cut, or 0.
  explicit TableComparison(int64_t rows) : rows_(rows) {}

  bool AreSame(const Tensor& stored, const Tensor& source);

 private:
  int64_t rows_;
  // The tensors keep their recipes, and so the keys, from being reused.
  std::map<std::pair<const Recipe*, const Recipe*>, std::pair<Tensor, Tensor>> same_;
};

// Compares the attributes that a short run cannot test, such as epsilon or a long window, between a
// fused operator and the part of the source that it stands for.
// Also compares the gains and the rotary tables. The bundle's tables may end after `rotary_rows`.
Status CheckAttributes(const Node& fused, const Graph& source_part, TableComparison& tables);

}  // namespace npuc::ryzenai

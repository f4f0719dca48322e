// Patterns over the layers of a tokenizer's IR. A pattern tests the value in one input slot, or the
// values in several slots that belong together, and may store what it finds there.
#pragma once

#include <functional>

#include "frontends/tokenizer/pipeline.h"
#include "ir/graph.h"

namespace npuc::openvino::match {

using Values = std::span<Value* const>;

struct Operands {
  size_t count;
  std::function<Status(Values)> test;
};

// Tests `values` against the patterns, one after the other.
Status Match(Values values, std::span<const Operands> patterns);
Status MatchInputs(const Node& layer, const std::vector<Operands>& inputs);

// The first `count` results of a layer, or those from `first` on.
Operands Layer(std::string_view type, std::vector<Operands> inputs, size_t count = 1,
               int first = 0);
// A layer with one result, whose attribute `key` must be `value`.
Operands LayerWith(std::string_view type, std::string key, std::string value,
                   std::vector<Operands> inputs);

// These very values.
Operands Same(std::vector<Value*> values);
Operands Any(std::vector<Value*>& values, size_t count);

// Constants with these contents.
Operands Integer(DType dtype, int64_t value, Tensor::Dims dims = {});
Operands Text(std::string_view text);

// Constants with any contents, which are stored in the argument.
Operands AnyInt32s(std::vector<int32_t>& values);
Operands AnyFloats(std::vector<float>& values);
Operands AnyText(std::string& text);
Operands AnyTable(StringTable& table);

}  // namespace npuc::openvino::match

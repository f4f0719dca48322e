#pragma once

#include <absl/functional/function_ref.h>

#include <span>

#include "frontends/tokenizer/chars_map.h"
#include "frontends/tokenizer/pcre.h"
#include "frontends/tokenizer/pipeline.h"

namespace npuc {

// A TextStep that is ready to run, from any number of threads, on valid UTF-8. Finding added tokens
// is left to the caller.
class CompiledStep {
 public:
  static StatusOr<std::vector<CompiledStep>> OfEach(std::span<const TextStep> steps);

  TextStep::Kind kind() const { return step_.kind; }
  bool splits() const;

  // For a step that does not split.
  Status Change(std::string& text) const;
  // For a step that does. No part is empty.
  Status Split(std::string_view text, absl::FunctionRef<void(std::string_view)> keep) const;

 private:
  explicit CompiledStep(TextStep step) : step_(std::move(step)) {}

  TextStep step_;
  std::optional<Pcre> pattern_;
  std::optional<CharsMap> map_;
};

}  // namespace npuc

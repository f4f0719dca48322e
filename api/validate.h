#pragma once

#include "targets/host.h"
#include "targets/info.h"
#include "validate/prompt.h"

namespace npuc {

struct ValidateOptions {
  fs::path bundle;
  // The source to compare with. If it is empty, nothing is run.
  fs::path against;
  // The folder of the source's LoRA adapter, if any.
  fs::path adapter = {};
  // The options that the targets declare for validation.
  OptionValues values;
  CompareOptions compare;
  // Anything but the CPU adds a run on the vendor's runtime.
  RunsOn device = RunsOn::kCpu;
  // A file of expectations. With `update`, it is written instead, if every check holds.
  fs::path expect = {};
  bool update = false;
  // Where to save the run for a device to repeat, if every check holds.
  fs::path record = {};
  // Where to write the result as JUnit XML, and as Markdown.
  fs::path junit = {};
  fs::path markdown = {};
};

// A faulty bundle is a result, not an error.
StatusOr<Validation> Validate(const ValidateOptions& options);

}  // namespace npuc

#pragma once

#include "targets/build.h"

namespace npuc {

struct CompileOptions {
  fs::path input;
  // The folder of a LoRA adapter to merge, if any.
  fs::path adapter = {};
  fs::path output;
  BuildOptions build;

  // Plan and report, but read no weights and write nothing.
  bool dry_run = false;
  // Replace an earlier bundle.
  bool force = false;
  // Wait until the bundle is on the disk.
  bool sync = false;
  // 0 means one thread for each core.
  int threads = 0;

  bool verify_each = false;
  // Where to print the IR after each pass, if anywhere.
  fs::path dump_folder;
  std::function<void(std::string_view line)> log;
  Progress progress;
};

struct CompileResult {
  Report report;
  // The duration of each pass of the report, in the same order.
  std::vector<double> pass_seconds;
  // The size of the bundle. A dry run leaves out any archive.
  uint64_t bytes = 0;
  bool has_tokenizer = false;
  // Lines for the user that the report has no place for.
  std::vector<std::string> advice;
  // A failed check. The report explains it, and nothing was written.
  Status verdict;
};

StatusOr<CompileResult> Compile(const CompileOptions& options);

}  // namespace npuc

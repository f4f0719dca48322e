// What every target takes and gives.
#pragma once

#include "manifests/manifest.h"
#include "manifests/report.h"
#include "passes/settings.h"

namespace npuc {

// The options that decide what a bundle holds.
struct BuildOptions {
  std::string strategy = "hybrid";
  // Whom genai_config.json is written for: "ryzenai" or "reference".
  std::string runtime = "ryzenai";
  SettingText attributes;
  std::string model_name = "model";
  std::optional<int64_t> max_seq_len;
};

// A bundle that is planned to the last byte, though no weight has been read.
struct Build {
  Report report;
  // Complete but for the files' checksums.
  Manifest manifest;
  std::vector<FileLayout> files;
  // A failed check. The report explains it, and there are no files.
  Status verdict;
};

}  // namespace npuc

// The command line, parsed. This header is light so that arguments.cc, which is slow to compile,
// seldom has to be.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "targets/option.h"

namespace npuc::cli {

struct CompileArguments {
  std::string input;
  std::string adapter;
  std::string output;
  std::string target;
  std::string quantize = "int4";
  int64_t block_size = 0;
  bool requantize = false;
  bool symmetric = false;
  std::vector<std::string> keep_float;
  std::vector<std::string> keep_int8;
  std::string embedding = "float";
  bool calibrate = false;
  std::string calibration_text;
  std::optional<int64_t> calibration_tokens;
  std::string strategy;
  std::vector<std::string> skipped_passes;
  std::string stop_after;
  std::string data_extension = "onnx.data";
  uint64_t data_threshold = 1024;

  std::vector<std::string> attributes;
  std::string model_name = "model";
  std::optional<int64_t> max_seq_len;
  OptionValues values;
  int threads = 0;
  bool dry_run = false;
  bool force = false;
  bool sync = false;
  bool json = false;
  bool verbose = false;
  bool verify_each = false;
  bool time_passes = false;
  std::string dump_folder;
};

struct RunArguments {
  std::string bundle;
  std::optional<std::string> prompt;
  std::string system_message;
  int64_t max_tokens = 1024;
  bool greedy = false;
  uint64_t seed = 0;
  int threads = 0;
  bool json = false;
};

struct ValidateArguments {
  std::string bundle;
  std::string against;
  std::string adapter;
  OptionValues values;
  std::vector<int64_t> tokens;
  int prefill = 7;
  int decode = 8;
  uint64_t seed = 0;
  std::optional<double> max_error;
  bool whole = false;
  int threads = 0;
  bool json = false;
  std::string expect;
  bool update = false;
  std::string record;
  std::string junit;
  std::string markdown;
};

struct EvalArguments {
  std::string bundle;
  std::string against;
  std::string adapter;
  std::string text;
  int64_t tokens = 2048;
  int64_t layer_tokens = 128;
  std::string expect;
  int threads = 0;
  bool json = false;
};

struct DiffArguments {
  std::string first;
  std::string second;
  bool json = false;
};

struct InspectArguments {
  std::string path;
  std::string target;
  std::string strategy;
  OptionValues values;
  std::string html;
  std::optional<int64_t> max_seq_len;
  bool json = false;
};

struct PassesArguments {};

// Help or an error has been printed, and nothing is left to do.
struct Finished {
  int exit_code;
};

using Command = std::variant<Finished, CompileArguments, RunArguments, ValidateArguments,
                             EvalArguments, InspectArguments, DiffArguments, PassesArguments>;

Command ParseArguments(int argc, char** argv, const std::string& version);

}  // namespace npuc::cli

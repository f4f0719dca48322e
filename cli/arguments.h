// The command line, parsed. This header is light so that arguments.cc, which is slow to compile,
// seldom has to be.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "api/chat.h"
#include "api/encode.h"
#include "api/evaluate.h"
#include "targets/info.h"

namespace npuc::cli {

// The options of api/options.h and those of the targets are in `values`.
struct CompileArguments {
  std::string input;
  OptionValues values;
  bool json = false;
  bool verbose = false;
  bool time_passes = false;
};

struct RunArguments {
  ChatOptions options;
  std::optional<std::string> prompt;
  bool json = false;
};

// For `embed`, and with a query for `rank`.
struct EncodeArguments {
  EncodeOptions options;
  std::vector<std::string> texts;
  bool json = false;
};

struct ValidateArguments {
  std::string bundle;
  OptionValues values;
  bool json = false;
};

struct EvalArguments {
  EvaluateOptions options;
  bool json = false;
};

struct DiffArguments {
  std::string first;
  std::string second;
  bool json = false;
};

struct InspectArguments {
  std::string path;
  OptionValues values;
  std::string html;
  bool verbose = false;
  bool json = false;
};

struct DevicesArguments {
  bool json = false;
};

struct PassesArguments {
  bool json = false;
};

// Help or an error has been printed, and nothing is left to do.
struct Finished {
  int exit_code;
};

using Command =
    std::variant<Finished, CompileArguments, RunArguments, EncodeArguments, ValidateArguments,
                 EvalArguments, InspectArguments, DiffArguments, DevicesArguments, PassesArguments>;

Command ParseArguments(int argc, char** argv);

}  // namespace npuc::cli

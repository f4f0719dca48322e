// A target's names, options and help, for the command line.
#pragma once

#include "support/option.h"

namespace npuc {

// The command lines of a vendor's own tools, which npuc accepts so that scripts keep working.
struct VendorSpellings {
  // A flag of `npuc compile` that stands for --strategy. Of two that are given, the later in this
  // list counts.
  struct StrategyFlag {
    std::string_view flag;
    std::string_view strategy;
    // An earlier flag that contradicts this one, if any.
    std::string_view excludes = {};
  };
  // A flag that tunes only the workings of the vendor's tool.
  struct Ignored {
    std::string_view flag;
    bool takes_value = false;
    std::string_view help = "Accepted; has no effect";
  };
  // Flags, separated by commas, that ask for a feature that npuc lacks.
  struct Refused {
    std::string_view flags;
    std::string_view feature;
  };
  // `npuc NAME MODEL FOLDER STRATEGY`, which compiles.
  struct Command {
    std::string_view tool;
    std::string_view name;
    std::string_view help;
    std::string_view example;
    std::string_view strategy_help;
    std::string_view model_name;
    // Before the command's name, and after it.
    std::vector<Ignored> ignored_before;
    std::vector<Ignored> ignored;
    // The tool's other commands, which npuc refuses by name.
    std::vector<std::string_view> siblings;
  };

  // The heading of these flags in the help of `npuc compile`.
  std::string_view heading;
  std::vector<StrategyFlag> strategy_flags;
  std::vector<Ignored> ignored;
  std::vector<Refused> refused;
  Command command;
};

// All that the command line needs to know of a target.
struct TargetInfo {
  // The name in --target and in the manifest.
  std::string_view name;
  // Another name in --target: the vendor's.
  std::string_view alias = {};
  // Who makes the NPU, such as "Intel". Empty for a target that has none.
  std::string_view maker = {};
  // For the help and the model card: the machines that a bundle is for, and what runs it there.
  std::string_view laptops = {};
  std::string_view runtime = {};
  std::string_view encoder_runtime = {};
  // The end of a model's name by which Foundry Local chooses the provider, if it has the provider.
  std::string_view foundry_variant = {};
  // The heading of the target's options in the help.
  std::string_view heading = {};
  std::vector<Option> options = {};
  // The strategy that runs unless the user names another, and the help of --strategy. Both are
  // empty for a target that has no strategy files.
  std::string_view default_strategy = {};
  std::string_view strategy_help = {};
  std::optional<VendorSpellings> vendor = {};
  // The check of `npuc validate` that fails if a bundle cannot be opened.
  std::string_view opening_check = "contract";
};

// The registry's targets. The first is the default.
std::vector<const TargetInfo*> AllTargetInfos();

}  // namespace npuc

// The options of `npuc compile`, `validate` and `inspect` that are no target's own, and what they
// mean. docs/4-reference/cli.md describes them.
#pragma once

#include "targets/info.h"

namespace npuc {

inline constexpr Option kOutput{.flag = "--output",
                                .kind = Option::Kind::kText,
                                .help = "The bundle's folder",
                                .placeholder = "DIR",
                                .short_flag = "-o"};

inline constexpr Option kAdapter{.flag = "--adapter",
                                 .kind = Option::Kind::kText,
                                 .help = "Merge this LoRA adapter into the checkpoint",
                                 .placeholder = "DIR"};

// The targets complete the help of these two.
inline constexpr Option kTarget{.flag = "--target",
                                .kind = Option::Kind::kText,
                                .help = "The device",
                                .commands = Option::kCompile | Option::kInspect};
inline constexpr Option kStrategy{.flag = "--strategy",
                                  .kind = Option::Kind::kText,
                                  .help = "",
                                  .commands = Option::kCompile | Option::kInspect};

inline constexpr Option kAttributes{.flag = "--attributes",
                                    .kind = Option::Kind::kTexts,
                                    .help = "A strategy's settings, such as prune_logits=false",
                                    .placeholder = "KEY=VALUE",
                                    .takes_many_words = true};
inline constexpr Option kModelName{.flag = "--model-name",
                                   .kind = Option::Kind::kText,
                                   .help = "The stem of the model's files",
                                   .by_default = "model"};

// The command line has these two only before the command's name, as AMD's tool does.
inline constexpr Option kDataExtension{.flag = "--external-data-extension",
                                       .kind = Option::Kind::kText,
                                       .help = "Of the data file",
                                       .by_default = "onnx.data"};
inline constexpr Option kDataThreshold{.flag = "--external-data-threshold",
                                       .kind = Option::Kind::kInteger,
                                       .help = "Larger tensors go to the data file",
                                       .by_default = "1024",
                                       .most = 1 << 20};

// In the order of the help.
std::vector<Option> CommonOptions();

struct BuildOptions;
struct CompileOptions;
struct ValidateOptions;

// Each checks the values of its command's common options, and leaves the targets' to the command.
StatusOr<BuildOptions> BuildOptionsOf(OptionValues values, Option::Command command);
StatusOr<CompileOptions> CompileOptionsOf(std::string_view input, const OptionValues& values);
StatusOr<ValidateOptions> ValidateOptionsOf(std::string_view bundle, const OptionValues& values);

// Adds the words of a command line, such as {"--max-seq-len", "1024", "--block-size=64", "--sync"}.
Status AddFlags(std::span<const std::string> words, Option::Command command, OptionValues& values);

}  // namespace npuc

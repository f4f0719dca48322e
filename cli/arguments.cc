// Every command's arguments are in this one file, since each file that includes CLI11 is slow to
// compile.
#include "cli/arguments.h"

#include <CLI/CLI.hpp>
#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include "api/options.h"
#include "support/paths.h"
#include "support/version.h"

namespace npuc::cli {
namespace {

// An unset variable in a script must not turn a check off.
std::string NotEmpty(const std::string& value) { return value.empty() ? "it is empty" : ""; }

// The help opens with the command's form and its examples.
CLI::App* AddCommand(CLI::App& app, const std::string& name, const std::string& summary,
                     std::string_view operands, std::string_view examples) {
  return app.add_subcommand(name, summary)
      ->usage(StrCat("Examples:\n", examples, "\n\nUsage: npuc ", name, " ", operands));
}

CLI::Option* AddPath(CLI::App& command, const char* name, fs::path& path, const char* help) {
  const auto set = [&path](const std::string& text) { path = PathFromText(text); };
  return command.add_option_function<std::string>(name, set, help);
}

CLI::Option* AddDeclared(CLI::App& command, const Option& option, OptionValues& values) {
  const std::string flag(option.flag);
  const std::string names = option.short_flag.empty() ? flag : StrCat(option.short_flag, ",", flag);
  const std::string help(option.help);
  const auto add = [&values, flag](const std::string& value) { values.Add(flag, value); };
  if (option.kind == Option::Kind::kFlag)
    return command.add_flag_callback(names, [add] { add("true"); }, help);
  const auto add_each = [add](const std::vector<std::string>& all) {
    std::ranges::for_each(all, add);
  };
  CLI::Option* added =
      option.is_repeatable()
          ? command.add_option_function<std::vector<std::string>>(names, add_each, help)
                ->allow_extra_args(option.takes_many_words)
          : command.add_option_function<std::string>(names, add, help);
  if (!option.placeholder.empty()) added->type_name(std::string(option.placeholder));
  if (!option.choices.empty()) added->check(CLI::IsMember(option.allowed()));
  return added->default_str(std::string(option.by_default));
}

// Two targets may declare the same flag.
void AddOptionsOf(const TargetInfo& target, Option::Command kind, CLI::App& command,
                  OptionValues& values) {
  for (const Option& option : target.options) {
    if ((option.commands & kind) != 0 && !command.get_option_no_throw(std::string(option.flag)))
      AddDeclared(command, option, values)->group(std::string(target.heading));
  }
}

void AddTargetOptions(Option::Command kind, CLI::App& command, OptionValues& values) {
  for (const TargetInfo* target : AllTargetInfos()) AddOptionsOf(*target, kind, command, values);
}

void DescribeTargets(CLI::Option& option) {
  std::vector<std::string> names;
  std::string help =
      StrCat("By default this machine's NPU, or else ", AllTargetInfos().front()->name, ":");
  for (const TargetInfo* info : AllTargetInfos()) {
    names.insert(names.end(), {std::string(info->name), std::string(info->alias)});
    absl::StrAppend(&help, "\n", info->alias, " or ", info->name, ": ", info->laptops);
  }
  option.check(CLI::IsMember(names));
  option.description(help);
}

void AddCommonOptions(Option::Command kind, CLI::App& command, OptionValues& values,
                      std::vector<std::string_view> left_out = {}) {
  left_out.insert(left_out.end(), {kDataExtension.flag, kDataThreshold.flag});
  const TargetInfo& first = *AllTargetInfos().front();
  for (const Option& option : CommonOptions()) {
    if ((option.commands & kind) == 0 || std::ranges::count(left_out, option.flag) > 0) continue;
    CLI::Option* added = AddDeclared(command, option, values);
    if (!option.group.empty()) added->group(std::string(option.group));
    if (option.flag == kTarget.flag) DescribeTargets(*added);
    if (option.flag != kStrategy.flag) continue;
    added->description(std::string(first.strategy_help))
        ->default_str(std::string(first.default_strategy));
  }
}

// The flags that only change what the terminal shows.
void AddDisplayFlags(CLI::App& command, CompileArguments& arguments) {
  command.add_flag("--json", arguments.json, "Print the report as JSON");
  command.add_flag("--time-passes", arguments.time_passes, "Show how long each pass took");
}

// A feature that npuc lacks is refused, never ignored.
void Refuse(CLI::App& command, const VendorSpellings::Refused& refused) {
  const auto refuse = [feature = std::string(refused.feature)](const std::string& /*value*/) {
    return "npuc does not support " + feature;
  };
  command.add_option(std::string(refused.flags))
      ->expected(0, 1)
      ->default_str("true")
      ->check(refuse)
      ->group("");
}

CLI::Option* Accept(CLI::App& command, const VendorSpellings::Ignored& ignored) {
  const std::string flag(ignored.flag);
  return (ignored.takes_value ? command.add_option(flag) : command.add_flag(flag))
      ->description(std::string(ignored.help));
}

// The options that stand before the name of a vendor's command. `npuc compile` honours them too.
// Gives their names, since npuc's own help leaves them out.
std::vector<std::string> AddGlobalOptions(CLI::App& app, const VendorSpellings::Command& spelling,
                                          CompileArguments& arguments) {
  CLI::App& group = *app.add_option_group("");
  const auto levels =
      CLI::IsMember({"debug", "info", "warning", "error", "critical"}, CLI::ignore_case);
  for (const Option& option : {kDataExtension, kDataThreshold})
    AddDeclared(group, option, arguments.values);
  group
      .add_option_function<std::string>(
          "--console-log-level",
          [&arguments](const std::string& level) {
            arguments.verbose |= level == "debug" || level == "info";
          },
          "info and debug log each pass")
      ->transform(levels);
  group.add_flag_callback(
      "-v,--verbose", [&arguments] { arguments.verbose = true; }, "Log each pass and subpass");
  for (const auto& ignored : spelling.ignored_before) Accept(group, ignored);
  std::vector<std::string> names;
  for (const CLI::Option* option : group.get_options()) {
    if (option != group.get_help_ptr()) names.push_back(option->get_name());
  }
  return names;
}

CLI::App* AddVendorCommand(CLI::App& app, const TargetInfo& target,
                           const VendorSpellings::Command& spelling, CompileArguments& arguments) {
  const std::vector<std::string> globals = AddGlobalOptions(app, spelling, arguments);
  CLI::App* command = AddCommand(app, std::string(spelling.name), std::string(spelling.help),
                                 "MODEL FOLDER STRATEGY [OPTIONS]", StrCat("  ", spelling.example));
  command->footer(StrCat("Before the command's name, npuc takes these options of ", spelling.tool,
                         ": ", absl::StrJoin(globals, ", ")));
  command->fallthrough();
  command->add_option("model", arguments.input, "The .onnx file")->required();
  const auto add_operand = [&](const char* name, std::string_view flag, std::string_view help) {
    const auto add = [&arguments, flag](const std::string& value) {
      arguments.values.Add(flag, value);
    };
    command->add_option_function<std::string>(name, add, std::string(help))->required();
  };
  add_operand("folder", kOutput.flag, kOutput.help);
  add_operand("strategy", kStrategy.flag, spelling.strategy_help);
  arguments.values.Add(kTarget.flag, std::string(target.name));
  // Of an option's values, the last counts.
  arguments.values.Add(kModelName.flag, std::string(spelling.model_name));
  AddCommonOptions(Option::kCompile, *command, arguments.values,
                   {kOutput.flag, kAdapter.flag, kTarget.flag, kStrategy.flag});
  command->get_option(std::string(kModelName.flag))->default_str(std::string(spelling.model_name));
  AddDisplayFlags(*command, arguments);
  AddOptionsOf(target, Option::kCompile, *command, arguments.values);
  for (const auto& ignored : spelling.ignored) Accept(*command, ignored);
  const std::string refusal =
      StrCat("npuc does not have this command of ", spelling.tool, "; use compile");
  for (const std::string_view sibling : spelling.siblings) {
    const std::string name(sibling);
    app.add_subcommand(name)->group("")->allow_extras()->callback(
        [name, refusal] { throw CLI::ValidationError(name, refusal); });
  }
  return command;
}

void AddVendorFlags(CLI::App& command, const VendorSpellings& vendor, CompileArguments& arguments) {
  const std::string group(vendor.heading);
  command.add_option("--input", arguments.input, "The same as the positional argument")
      ->excludes(command.get_option("source"))
      ->group(group);
  for (const auto& [flag, strategy, excludes] : vendor.strategy_flags) {
    const auto choose = [&arguments, name = strategy] {
      arguments.values.Add(kStrategy.flag, std::string(name));
    };
    CLI::Option* option =
        command.add_flag_callback(std::string(flag), choose, StrCat("--strategy ", strategy))
            ->excludes(command.get_option("--strategy"))
            ->group(group);
    if (!excludes.empty()) option->excludes(command.get_option(std::string(excludes)));
  }
  // These do nothing, but show which target is meant.
  for (const auto& ignored : vendor.ignored) {
    Accept(command, ignored)
        ->group(group)
        ->each([&arguments, flag = ignored.flag](const std::string& value) {
          arguments.values.Add(flag, value);
        });
  }
  for (const auto& refused : vendor.refused) Refuse(command, refused);
}

CLI::App* AddCompile(CLI::App& app, CompileArguments& arguments) {
  CLI::App* command = AddCommand(
      app, "compile", "Compile a model to a bundle", "INPUT -o DIR [OPTIONS]",
      "  npuc compile hf://HuggingFaceTB/SmolLM2-135M-Instruct -o smol --target qualcomm\n"
      "  npuc compile llama.gguf -o llama-intel --target intel\n"
      "  npuc compile llama/ -o llama-apple --target apple\n"
      "  npuc compile llama/ -o llama-amd --target amd --strategy npu --calibrate");
  command->add_option(
      "source", arguments.input,
      "A checkpoint, a GGUF file, an ONNX export, or hf://OWNER/NAME[@REVISION][/FILE]");
  AddCommonOptions(Option::kCompile, *command, arguments.values);
  command->add_flag("-v,--verbose", arguments.verbose,
                    "Show every pass, every node on the CPU and every warning");
  AddDisplayFlags(*command, arguments);
  AddTargetOptions(Option::kCompile, *command, arguments.values);
  for (const TargetInfo* target : AllTargetInfos()) {
    if (target->vendor) AddVendorFlags(*command, *target->vendor, arguments);
  }
  return command;
}

void AddDevice(CLI::App& command, std::optional<RunsOn>& device) {
  const auto choose = [&device](const std::string& name) { device = RunsOnNamed(name); };
  command
      .add_option_function<std::string>(
          "--device", choose,
          "Run there or fail; by default the bundle's NPU if this machine has it, or else the CPU")
      ->check(CLI::IsMember(std::vector<std::string>(kRunsOnNames.begin(), kRunsOnNames.end())));
}

// CLI11 reads "[a,b]", "{}" and some other words in a list as its own syntax. So each word of
// `embed` and `rank` that does not start with a letter, a digit or a dash gets this mark first.
constexpr char kVerbatim = '\x01';

std::string Unmarked(std::string_view word) {
  return std::string(word.substr(word.starts_with(kVerbatim) ? 1 : 0));
}

std::vector<std::string> WordsLastFirst(int argc, char** argv) {
  const bool takes_texts =
      argc > 1 && (argv[1] == std::string_view("embed") || argv[1] == std::string_view("rank"));
  std::vector<std::string> words;
  for (int i = argc - 1; i > 0; --i) {
    const bool is_plain = !takes_texts || absl::ascii_isalnum(argv[i][0]) || argv[i][0] == '-';
    words.push_back(is_plain ? argv[i] : kVerbatim + std::string(argv[i]));
  }
  return words;
}

CLI::App* AddEncode(CLI::App& app, bool ranks, EncodeArguments& arguments) {
  CLI::App* command =
      ranks ? AddCommand(app, "rank", "Score texts for a query, with a reranker",
                         "DIR QUERY [TEXT...] [OPTIONS]",
                         "  npuc rank reranker \"Where is the Louvre?\" < passages.txt")
            : AddCommand(app, "embed", "Turn texts into vectors, with an embedding model",
                         "DIR [TEXT...] [OPTIONS]",
                         "  npuc embed minilm \"A first text.\" \"A second.\"\n"
                         "  npuc embed minilm --json < texts.jsonl");
  auto& options = arguments.options;
  const auto add_word = [&](const char* name, const char* help, auto set) {
    return command->add_option_function<std::string>(
        name, [set](const std::string& word) { set(Unmarked(word)); }, help);
  };
  add_word("bundle", "The bundle's folder", [&options](const std::string& path) {
    options.bundle = PathFromText(path);
  })->required();
  if (ranks)
    add_word("query", "What the texts are scored for", [&options](const std::string& query) {
      options.query = query;
    })->required();
  const auto keep_texts = [&arguments](const std::vector<std::string>& words) {
    std::ranges::transform(words, std::back_inserter(arguments.texts), Unmarked);
  };
  command->add_option_function<std::vector<std::string>>(
      "texts", keep_texts, "Without any, each line of the input is one, as text or as JSON");
  add_word("--prompt", "One of the model's prompts, such as query; by default its default",
           [&options](const std::string& name) { options.prompt = name; })
      ->type_name("NAME");
  AddDevice(*command, options.device);
  command->add_option("--threads", options.threads, "By default one for each core")
      ->check(CLI::Range(1, 1024));
  command->add_flag("--json", arguments.json,
                    "Print the results as JSON, in the order of the texts");
  return command;
}

CLI::App* AddRun(CLI::App& app, RunArguments& arguments) {
  CLI::App* command =
      AddCommand(app, "run", "Have a bundle answer, on the NPU if it can", "DIR [PROMPT] [OPTIONS]",
                 "  npuc run smol \"What is the capital of France?\"\n"
                 "  npuc run smol --system \"Answer in one sentence.\"");
  auto& options = arguments.options;
  AddPath(*command, "bundle", options.bundle, "The bundle's folder")->required();
  // CLI11 would take an empty text for none, and an unset variable in a script would start a chat.
  const auto keep_prompt = [&arguments](const std::string& prompt) { arguments.prompt = prompt; };
  command->add_option_function<std::string>(
      "prompt", keep_prompt,
      "A question, which follows any piped text; without one, each line of the input is one");
  AddDevice(*command, options.device);
  command->add_option("--system", options.system_message, "The system message")->type_name("TEXT");
  AddPath(*command, "--tools", options.tools, "A JSON list of the tools that the model may call")
      ->type_name("FILE");
  command->add_option("--max-tokens", options.max_tokens, "The longest answer")
      ->check(CLI::Range(1, 1 << 30))
      ->capture_default_str();
  CLI::Option* greedy =
      command->add_flag("--greedy", options.is_greedy,
                        "Take the likeliest token, even if the model's settings sample");
  command
      ->add_option("--temperature", options.temperature,
                   "Sample with this temperature; 0 is greedy")
      ->check(CLI::Range(0.0, 100.0))
      ->excludes(greedy);
  command->add_option("--seed", options.seed, "For sampling")->capture_default_str();
  command->add_option("--threads", options.threads, "By default one for each core")
      ->check(CLI::Range(1, 1024));
  command->add_flag("--json", arguments.json, "Print each answer as JSON, with its tokens");
  return command;
}

CLI::App* AddValidate(CLI::App& app, ValidateArguments& arguments) {
  CLI::App* command = AddCommand(
      app, "validate", "Check a bundle, with no NPU or on one", "DIR [--against INPUT] [OPTIONS]",
      "  npuc validate smol --against hf://HuggingFaceTB/SmolLM2-135M-Instruct\n"
      "  npuc validate smol --device npu\n"
      "  npuc validate llama-npu --against llama/ --expect expected.json --junit result.xml");
  command->add_option("bundle", arguments.bundle, "The bundle's folder")->required();
  AddCommonOptions(Option::kValidate, *command, arguments.values);
  AddTargetOptions(Option::kValidate, *command, arguments.values);
  command->add_flag("--json", arguments.json, "Print the result as JSON");
  return command;
}

CLI::App* AddEval(CLI::App& app, EvalArguments& arguments) {
  CLI::App* command = AddCommand(app, "eval", "Measure what a bundle loses on a text",
                                 "DIR --against INPUT --text FILE [OPTIONS]",
                                 "  npuc eval llama-npu --against llama/ --text letters.txt");
  auto& options = arguments.options;
  AddPath(*command, "bundle", options.bundle, "The bundle's folder")->required();
  const auto add_path = [&](const char* flag, fs::path& path, const char* type, const char* help) {
    return AddPath(*command, flag, path, help)->type_name(type)->check(NotEmpty);
  };
  add_path("--against", options.against, "INPUT", "The model to compare it with")->required();
  add_path("--adapter", options.adapter, "DIR", "The LoRA adapter of that model");
  add_path("--text", options.text, "FILE",
           "Plain text, or JSON Lines of texts or chats; an encoder takes a text from each line")
      ->required();
  command->add_option("--tokens", options.tokens, "How many of the text's first tokens to run")
      ->check(CLI::Range(2, 1 << 30))
      ->capture_default_str();
  command
      ->add_option("--layer-tokens", options.layer_tokens,
                   "How many of them to measure each layer on; 0 skips the layers")
      ->check(CLI::Range(0, 512))
      ->capture_default_str();
  command
      ->add_option("--texts", options.texts,
                   "For an embedding model or a reranker, how many of the first texts to run")
      ->check(CLI::Range(2, 20000))
      ->capture_default_str();
  add_path("--expect", options.expect, "FILE", "Also check the bounds of this JSON file");
  command->add_option("--threads", options.threads, "By default one for each core")
      ->check(CLI::Range(1, 1024));
  command->add_flag("--json", arguments.json, "Print the result as JSON");
  return command;
}

CLI::App* AddInspect(CLI::App& app, InspectArguments& arguments) {
  CLI::App* command = AddCommand(
      app, "inspect", "Show what a model holds, and what the passes make of it", "PATH [OPTIONS]",
      "  npuc inspect llama-npu --html llama.html\n"
      "  npuc inspect hf://HuggingFaceTB/SmolLM2-135M-Instruct --target qnn");
  command->add_option("path", arguments.path, "A bundle, or anything that compile takes")
      ->required();
  command->add_option("--html", arguments.html, "Also write one page that works offline")
      ->type_name("FILE")
      ->check(NotEmpty);
  AddCommonOptions(Option::kInspect, *command, arguments.values);
  AddTargetOptions(Option::kInspect, *command, arguments.values);
  command->add_flag("-v,--verbose", arguments.verbose,
                    "Also print every pass, the CPU's nodes, the tensors and the operators");
  command->add_flag("--json", arguments.json, "Print everything, as JSON");
  return command;
}

CLI::App* AddDiff(CLI::App& app, DiffArguments& arguments) {
  CLI::App* command = AddCommand(app, "diff", "Compare two builds; exit 1 if they differ",
                                 "A B [OPTIONS]", "  npuc diff yesterday-npu llama-npu");
  command->add_option("a", arguments.first, "A bundle, or a report.json")->required();
  command->add_option("b", arguments.second, "Another")->required();
  command->add_flag("--json", arguments.json, "Print every difference, as JSON");
  return command;
}

}  // namespace

Command ParseArguments(int argc, char** argv) {
  CLI::App app("npuc compiles a language model for an NPU, and says what it did.", "npuc");
  app.usage(
      "Examples:\n"
      "  npuc compile hf://HuggingFaceTB/SmolLM2-135M-Instruct -o smol\n"
      "  npuc run smol \"What is the capital of France?\"\n\n"
      "Usage: npuc COMMAND [OPTIONS]; each command has a --help of its own");
  app.set_version_flag("--version", StrCat("npuc ", Version()));
  app.require_subcommand(1);
  app.failure_message([](const CLI::App* root, const CLI::Error& error) {
    if (root->get_subcommands().empty() && !root->remaining().empty()) {
      return "npuc: error: unknown command or option '" + root->remaining()[0] + "'; see --help\n";
    }
    return std::string("npuc: error: ") + error.what() + "; see --help\n";
  });
  CompileArguments compile;
  AddCompile(app, compile);
  RunArguments run;
  const CLI::App* running = AddRun(app, run);
  EncodeArguments encode;
  const CLI::App* embedding = AddEncode(app, /*ranks=*/false, encode);
  const CLI::App* ranking = AddEncode(app, /*ranks=*/true, encode);
  ValidateArguments validate;
  const CLI::App* validating = AddValidate(app, validate);
  EvalArguments eval;
  const CLI::App* evaluating = AddEval(app, eval);
  InspectArguments inspect;
  const CLI::App* inspecting = AddInspect(app, inspect);
  DiffArguments diff;
  const CLI::App* comparing = AddDiff(app, diff);
  DevicesArguments devices;
  CLI::App* probing = AddCommand(app, "devices", "Show this machine's NPU, and what it still needs",
                                 "[OPTIONS]", "  npuc devices");
  probing->add_flag("--json", devices.json, "Print them as JSON");
  PassesArguments passes;
  CLI::App* listing = AddCommand(app, "passes", "List the passes", "[OPTIONS]", "  npuc passes");
  listing->add_flag("--json", passes.json, "Print them as JSON");
  std::map<const CLI::App*, std::unique_ptr<CompileArguments>> vendor_commands;
  for (const TargetInfo* target : AllTargetInfos()) {
    if (!target->vendor) continue;
    auto arguments = std::make_unique<CompileArguments>();
    const CLI::App* command = AddVendorCommand(app, *target, target->vendor->command, *arguments);
    vendor_commands[command] = std::move(arguments);
  }
  if (argc == 1) return Finished{app.exit(CLI::CallForHelp())};
  try {
    app.parse(WordsLastFirst(argc, argv));
  } catch (const CLI::ParseError& error) {
    return Finished{app.exit(error) == 0 ? 0 : 2};
  }
  if (running->parsed()) return run;
  if (embedding->parsed() || ranking->parsed()) return encode;
  if (validating->parsed()) return validate;
  if (evaluating->parsed()) return eval;
  if (inspecting->parsed()) return inspect;
  if (comparing->parsed()) return diff;
  if (probing->parsed()) return devices;
  if (listing->parsed()) return passes;
  for (const auto& [command, arguments] : vendor_commands) {
    if (command->parsed()) return *arguments;
    compile.verbose |= arguments->verbose;
    for (const Option& option : {kDataExtension, kDataThreshold}) {
      if (arguments->values.Has(option))
        compile.values.Add(option.flag, arguments->values.Text(option));
    }
  }
  return compile;
}

}  // namespace npuc::cli

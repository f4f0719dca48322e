// Every command's arguments are in this one file, since each file that includes CLI11 is slow to
// compile.
#include "cli/arguments.h"

#include <CLI/CLI.hpp>

namespace npuc::cli {
namespace {

// An unset variable in a script must not turn a check off.
std::string NotEmpty(const std::string& value) { return value.empty() ? "it is empty" : ""; }

void AddOffloadOptions(CLI::App& command, CompileArguments& arguments) {
  const std::string group = "OFFLOAD";
  command
      .add_option("--kernels", arguments.kernels,
                  "v2 is for Ryzen AI 1.8 and later; by default the library's newest, or v1")
      ->check(CLI::IsMember({"v1", "v2"}))
      ->group(group);
  command
      .add_option("--txn-library", arguments.txn_libraries,
                  "Transaction bins: AMD's installation, a folder, zip or listing; repeatable")
      ->type_name("PATH")
      ->allow_extra_args(false)
      ->group(group);
  command
      .add_option("--on-missing", arguments.on_missing,
                  "What to do with an operator that has no bins")
      ->check(CLI::IsMember({"cpu", "fail"}))
      ->capture_default_str()
      ->group(group);
  command
      .add_option("--npu-layers", arguments.npu_layers,
                  "Offload only the last N layers; one more than all adds the head")
      ->check(CLI::Range(0, 1 << 30))
      ->group(group);
  command
      .add_option("--npu-memory", arguments.npu_memory,
                  "Offload as many layers as fit, with the KV cache, such as 4GiB")
      ->type_name("SIZE")
      ->group(group);
  command
      .add_option("--cpu-nodes", arguments.cpu_nodes,
                  "Keep the source nodes whose names match on the CPU; repeatable")
      ->type_name("REGEX")
      ->allow_extra_args(false)
      ->group(group);
  command
      .add_option("--min-offload", arguments.min_offload,
                  "Fail below this percentage of the matmul weights")
      ->transform([](const std::string& text) { return text.substr(0, text.find('%')); })
      ->check(CLI::Range(0.0, 100.0))
      ->group(group);
  command.add_flag("--split", arguments.split, "Also write each partition as a model")
      ->group(group);
}

void AddQuantizeOptions(CLI::App& command, CompileArguments& arguments) {
  const std::string group = "QUANTIZATION";
  command.add_option("--quantize", arguments.quantize, "What the float weights of matmuls become")
      ->check(CLI::IsMember({"int4", "none"}))
      ->capture_default_str()
      ->group(group);
  command
      .add_option("--block-size", arguments.block_size,
                  "By default one that the library has kernels for, else 32")
      ->check(CLI::IsMember({32, 64, 128}))
      ->group(group);
  command
      .add_flag("--requantize", arguments.requantize,
                "Also convert quantized weights that the NPU cannot take, such as 8-bit ones")
      ->group(group);
}

void AddCoreMlOptions(CLI::App& command, CompileArguments& arguments) {
  const std::string group = "CORE ML";
  command
      .add_option("--palettize", arguments.palettize,
                  "Bits for each weight, by default 8; none keeps fp16 or 4-bit blocks")
      ->check(CLI::IsMember({"8", "6", "4", "none"}))
      ->group(group);
  command
      .add_option("--palette-group", arguments.palette_group,
                  "Output channels that share a palette; by default a whole matrix does")
      ->check(CLI::Range(1, 1 << 30))
      ->group(group);
  command.add_option("--chunks", arguments.chunks, "Split the layers across so many packages")
      ->check(CLI::Range(1, 1 << 20))
      ->group(group);
}

// What compile and partition have in common.
void AddBuildOptions(CLI::App& command, CompileArguments& arguments) {
  command
      .add_option("--runtime", arguments.runtime,
                  "Whom genai_config.json is written for; reference runs on the CPU")
      ->check(CLI::IsMember({"ryzenai", "reference"}))
      ->capture_default_str();
  command.add_option("--attributes", arguments.attributes, "Settings, such as prune_logits=false")
      ->type_name("KEY=VALUE");
  command
      .add_option("--max-seq-len", arguments.max_seq_len,
                  "The longest sequence to run; by default the model's, at most 4096")
      ->check(CLI::Range(int64_t{1}, int64_t{1} << 30));
  command.add_option("--model-name", arguments.model_name, "The stem of the model's files")
      ->capture_default_str();
  command.add_option("--threads", arguments.threads, "By default one for each core")
      ->check(CLI::Range(1, 1024));
  command.add_flag("--force", arguments.force, "Replace an earlier bundle");
  command.add_flag("--sync", arguments.sync, "Wait until the bundle is on the disk");
  command.add_flag("--dry-run", arguments.dry_run, "Plan and report, but write nothing");
  command.add_flag("--json", arguments.json, "Print the report as JSON");
  command.add_flag("--time-passes", arguments.time_passes, "Show how long each pass took");
  command.add_flag("--verify-each", arguments.verify_each, "Verify the graph after each pass");
  command.add_option("--dump-ir", arguments.dump_folder, "Print the graph there after each pass")
      ->type_name("DIR");
  AddQuantizeOptions(command, arguments);
  AddOffloadOptions(command, arguments);
  command.add_option("--skip-pass", arguments.skipped_passes, "Leave out a pass; repeatable")
      ->type_name("PASS")
      ->allow_extra_args(false)
      ->delimiter(',');
  command
      .add_option("--stop-after", arguments.stop_after,
                  "Run no pass after this one, to inspect the graph")
      ->type_name("PASS");
}

// The command lines of AMD's onnx_utils and model_generate, so that existing scripts keep working.

// A mode that npuc lacks is refused, never ignored.
void Refuse(CLI::App& command, const std::string& flags, const std::string& mode) {
  const auto refuse = [mode](const std::string& /*value*/) {
    return "npuc does not support " + mode;
  };
  command.add_option(flags)->expected(0, 1)->default_str("true")->check(refuse)->group("");
}

// What tunes only the workings of AMD's own tool, or its fusion flows, has nothing to do here.
void Accept(CLI::App& command, const std::string& flag, bool takes_value) {
  const std::string help = "Accepted; has no effect";
  takes_value ? command.add_option(flag)->description(help)
              : command.add_flag(flag)->description(help);
}

void AddGlobalOptions(CLI::App& app, CompileArguments& arguments) {
  CLI::App& group =
      *app.add_option_group("onnx_utils", "As AMD's tool takes them, before the command");
  const auto levels =
      CLI::IsMember({"debug", "info", "warning", "error", "critical"}, CLI::ignore_case);
  group.add_option("--external-data-extension", arguments.data_extension, "Of the data file")
      ->capture_default_str();
  group
      .add_option("--external-data-threshold", arguments.data_threshold,
                  "Larger tensors go to the data file")
      ->check(CLI::Range(0, 1 << 20))
      ->capture_default_str();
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
  Accept(group, "--file-log-level", true);
  Accept(group, "--recursion-limit", true);
}

CLI::App* AddOnnxUtils(CLI::App& app, CompileArguments& arguments) {
  AddGlobalOptions(app, arguments);
  CLI::App* command =
      app.add_subcommand("partition", "Compile, with the arguments of AMD's onnx_utils");
  command->footer(
      "Example:\n  npuc -v partition llama-int4/model.onnx llama-npu/ hybrid_llm.yaml --model-name "
      "model_jit");
  command->fallthrough();
  command->add_option("model", arguments.input, "The .onnx file")->required();
  command->add_option("folder", arguments.output, "The bundle's folder")->required();
  command
      ->add_option("strategy", arguments.strategy, "hybrid_llm.yaml, hybrid_llm_npu.yaml or a file")
      ->required();
  arguments.model_name = "replaced";
  AddBuildOptions(*command, arguments);
  Accept(*command, "--dd-files-path", true);
  Accept(*command, "--passes-per-iteration", true);
  for (const char* flag : {"--save-as-external", "--load-external-data", "--combine-dd"}) {
    Accept(*command, flag, false);
  }

  for (const std::string name : {"optimize", "preprocess", "postprocess", "report", "match",
                                 "extract", "auto", "lora-process", "vaiml"}) {
    app.add_subcommand(name)->group("")->allow_extras()->callback([name] {
      throw CLI::ValidationError(name,
                                 "npuc does not have this command of onnx_utils; use compile");
    });
  }
  return command;
}

void AddModelGenerate(CLI::App& command, CompileArguments& arguments) {
  const std::string group = "AS IN MODEL_GENERATE";
  CLI::Option* strategy = command.get_option("--strategy");
  command.add_option("--input", arguments.input, "The same as the positional argument")
      ->excludes(command.get_option("source"))
      ->group(group);
  CLI::Option* hybrid =
      command
          .add_flag_callback(
              "--hybrid", [&arguments] { arguments.strategy = "hybrid"; }, "--strategy hybrid")
          ->excludes(strategy)
          ->group(group);
  command
      .add_flag_callback(
          "--npu", [&arguments] { arguments.strategy = "npu"; }, "--strategy npu")
      ->excludes(strategy, hybrid)
      ->group(group);
  // Callbacks run in this order, so --npu --basic is basic.
  command
      .add_flag_callback(
          "--basic", [&arguments] { arguments.strategy = "basic"; }, "--strategy basic")
      ->excludes(strategy, hybrid)
      ->group(group);
  command.add_flag("--eager")
      ->description("Operator by operator, which is npuc's only mode")
      ->group(group);
  Refuse(command, "--token_fusion,--token-fusion", "token fusion; --eager is its mode");
  Refuse(command, "--full_fusion,--full-fusion", "full fusion; --eager is its mode");
  Refuse(command, "--optimize", "model_generate's fusion presets; --eager is its mode");
  Refuse(command, "--mem_optimize", "model_generate's memory preset; see --npu-memory");
  Refuse(command, "--oga_only", "exporting; use onnxruntime-genai's model builder");
  Refuse(command, "--extra_options", "model_generate's extra options; see --attributes");
  Refuse(command, "--lora,--lora-adapter,--lora-name,--lora-scaling-factor", "LoRA");
}

CLI::App* AddCompile(CLI::App& app, CompileArguments& arguments) {
  CLI::App* command = app.add_subcommand("compile", "Compile a model to a bundle");
  command->footer("Example:\n  npuc compile llama-int4/ -o llama-npu/");
  command->add_option("source", arguments.input,
                      "An .onnx or .gguf file, or the folder of an export or a checkpoint");
  command->add_option("-o,--output", arguments.output, "The bundle's folder")->type_name("DIR");
  command
      ->add_option("--target", arguments.target,
                   "What to compile for; onnx writes the decoder graph for stock ONNX Runtime")
      ->check(CLI::IsMember({"ryzenai", "coreml", "onnx"}))
      ->capture_default_str();
  command
      ->add_option(
          "--strategy", arguments.strategy,
          "basic (only matmuls), npu (all it can), hybrid (the GPU decodes), or a YAML file")
      ->capture_default_str();
  command->add_flag("-v,--verbose", arguments.verbose, "Log each pass and subpass");
  AddBuildOptions(*command, arguments);
  AddCoreMlOptions(*command, arguments);
  AddModelGenerate(*command, arguments);
  return command;
}

CLI::App* AddValidate(CLI::App& app, ValidateArguments& arguments) {
  CLI::App* command = app.add_subcommand("validate", "Check a bundle, with no NPU");
  command->footer("Example:\n  npuc validate llama-npu/ --against llama-int4/");
  command->add_option("bundle", arguments.bundle, "The bundle's folder")->required();
  CLI::Option* against = command
                             ->add_option("--against", arguments.against,
                                          "Also run it, and compare it with this source")
                             ->type_name("INPUT")
                             ->check(NotEmpty);
  command
      ->add_option("--txn-library", arguments.txn_libraries,
                   "Also check that it fits these transaction bins; repeatable")
      ->type_name("PATH")
      ->allow_extra_args(false);
  CLI::Option* tokens =
      command->add_option("--tokens", arguments.tokens, "Token ids to run, in place of seeded ones")
          ->delimiter(',')
          ->needs(against);
  command->add_option("--prefill", arguments.prefill, "The length of the seeded prompt")
      ->check(CLI::Range(2, 1 << 20))
      ->capture_default_str()
      ->needs(against)
      ->excludes(tokens);
  command->add_option("--decode", arguments.decode, "How many of the tokens run one at a time")
      ->check(CLI::Range(0, 1 << 20))
      ->capture_default_str()
      ->needs(against);
  command->add_option("--seed", arguments.seed, "For the tokens")
      ->capture_default_str()
      ->needs(against);
  command->add_option("--max-error", arguments.max_error, "The logits' largest relative L2 error")
      ->check(CLI::PositiveNumber)
      ->needs(against);
  command->add_option("--threads", arguments.threads, "By default one for each core")
      ->check(CLI::Range(1, 1024));
  CLI::Option* expect = command
                            ->add_option("--expect", arguments.expect,
                                         "Also check the counts and bounds of this JSON file")
                            ->type_name("FILE")
                            ->check(NotEmpty);
  command->add_flag("--update", arguments.update, "Write that file from this build, if it is good")
      ->needs(expect);
  command
      ->add_option("--record", arguments.record,
                   "Save tokens and logits there, for device_check.py to replay on the device")
      ->type_name("FILE")
      ->check(NotEmpty)
      ->needs(against);
  command->add_option("--junit", arguments.junit, "Also write the result there, as JUnit XML")
      ->type_name("FILE")
      ->check(NotEmpty);
  command->add_option("--markdown", arguments.markdown, "Also write a summary there")
      ->type_name("FILE")
      ->check(NotEmpty);
  command->add_flag("--json", arguments.json, "Print the result as JSON");
  return command;
}

CLI::App* AddInspect(CLI::App& app, InspectArguments& arguments) {
  CLI::App* command =
      app.add_subcommand("inspect", "Show what a model holds, and what the passes make of it");
  command->footer("Example:\n  npuc inspect llama-npu/ --html llama.html");
  command->add_option("path", arguments.path, "A bundle, or anything that compile takes")
      ->required();
  command->add_option("--html", arguments.html, "Also write one page that works offline")
      ->type_name("FILE")
      ->check(NotEmpty);
  command->add_option("--strategy", arguments.strategy, "For a model that is not yet compiled")
      ->capture_default_str();
  command->add_option("--kernels", arguments.kernels, "The same")
      ->check(CLI::IsMember({"v1", "v2"}));
  command->add_option("--txn-library", arguments.txn_libraries, "The same; repeatable")
      ->type_name("PATH")
      ->allow_extra_args(false);
  command
      ->add_option("--max-seq-len", arguments.max_seq_len,
                   "The length to size the KV cache for; by default the model's, at most 4096")
      ->check(CLI::Range(int64_t{1}, int64_t{1} << 30));
  command->add_flag("--json", arguments.json, "Print everything, as JSON");
  return command;
}

CLI::App* AddDiff(CLI::App& app, DiffArguments& arguments) {
  CLI::App* command = app.add_subcommand("diff", "Compare two builds; exit 1 if they differ");
  command->footer("Example:\n  npuc diff yesterday-npu/ llama-npu/");
  command->add_option("a", arguments.first, "A bundle, or a report.json")->required();
  command->add_option("b", arguments.second, "Another")->required();
  command->add_flag("--json", arguments.json, "Print every difference, as JSON");
  return command;
}

}  // namespace

Command ParseArguments(int argc, char** argv, const std::string& version) {
  CLI::App app("npuc compiles a language model for an NPU, and says what it did.", "npuc");
  app.set_version_flag("--version", "npuc " + version);
  app.require_subcommand(1);
  app.failure_message([](const CLI::App* root, const CLI::Error& error) {
    if (root->get_subcommands().empty() && !root->remaining().empty()) {
      return "npuc: error: unknown command or option '" + root->remaining()[0] + "'; see --help\n";
    }
    return std::string("npuc: error: ") + error.what() + "; see --help\n";
  });
  CompileArguments compile;
  AddCompile(app, compile);
  CompileArguments partition;
  const CLI::App* partitioning = AddOnnxUtils(app, partition);
  const CLI::App* listing =
      app.add_subcommand("passes", "List the passes")->footer("Example:\n  npuc passes");
  ValidateArguments validate;
  const CLI::App* validating = AddValidate(app, validate);
  InspectArguments inspect;
  const CLI::App* inspecting = AddInspect(app, inspect);
  DiffArguments diff;
  const CLI::App* comparing = AddDiff(app, diff);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return Finished{app.exit(error) == 0 ? 0 : 2};
  }
  if (validating->parsed()) return validate;
  if (inspecting->parsed()) return inspect;
  if (comparing->parsed()) return diff;
  if (listing->parsed()) return PassesArguments();
  if (partitioning->parsed()) return partition;
  compile.verbose |= partition.verbose;
  compile.data_extension = partition.data_extension;
  compile.data_threshold = partition.data_threshold;
  return compile;
}

}  // namespace npuc::cli

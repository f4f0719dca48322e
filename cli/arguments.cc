#include "cli/arguments.h"

#include <CLI/CLI.hpp>

namespace npuc::cli {
namespace {

void AddOffloadOptions(CLI::App& command, CompileArguments& arguments) {
  const std::string group = "OFFLOAD";
  command
      .add_option("--txn-library", arguments.txn_libraries,
                  "Transaction bins: a folder, zip, listing or JSON manifest; repeatable")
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

CLI::App* AddCompile(CLI::App& app, CompileArguments& arguments) {
  CLI::App* command = app.add_subcommand("compile", "Compile an export to a bundle");
  command->footer("Example:\n  npuc compile llama-int4/ -o llama-npu/");
  command->add_option("input", arguments.input, "An .onnx file or the folder of an export")
      ->required();
  command->add_option("-o,--output", arguments.output, "The bundle's folder")->type_name("DIR");
  command->add_option("--target", "What to compile for")->check(CLI::IsMember({"ryzenai"}));
  command->add_option("--strategy", arguments.strategy, "hybrid: NPU prefill, GPU decode")
      ->capture_default_str();
  command
      ->add_option("--runtime", arguments.runtime,
                   "Whom genai_config.json is written for; reference runs on the CPU")
      ->check(CLI::IsMember({"ryzenai", "reference"}))
      ->capture_default_str();
  command->add_option("--attributes", arguments.attributes, "Settings, such as prune_logits=false")
      ->type_name("KEY=VALUE");
  command
      ->add_option("--max-seq-len", arguments.max_seq_len,
                   "The longest sequence to run; by default the model's, at most 4096")
      ->check(CLI::Range(int64_t{1}, int64_t{1} << 30));
  command->add_option("--model-name", arguments.model_name, "The stem of the model's files")
      ->capture_default_str();
  command->add_option("--threads", arguments.threads, "By default one for each core")
      ->check(CLI::Range(1, 1024));
  command->add_flag("--force", arguments.force, "Replace an earlier bundle");
  command->add_flag("--sync", arguments.sync, "Wait until the bundle is on the disk");
  command->add_flag("--dry-run", arguments.dry_run, "Plan and report, but write nothing");
  command->add_flag("--json", arguments.json, "Print the report as JSON");
  command->add_flag("-v,--verbose", arguments.verbose, "Log each pass and subpass");
  command->add_flag("--time-passes", arguments.time_passes, "Show how long each pass took");
  command->add_flag("--verify-each", arguments.verify_each, "Verify the graph after each pass");
  command->add_option("--dump-ir", arguments.dump_folder, "Print the graph there after each pass")
      ->type_name("DIR");
  AddOffloadOptions(*command, arguments);
  return command;
}

CLI::App* AddValidate(CLI::App& app, ValidateArguments& arguments) {
  CLI::App* command = app.add_subcommand("validate", "Check a bundle, with no NPU");
  command->footer("Example:\n  npuc validate llama-npu/ --against llama-int4/");
  command->add_option("bundle", arguments.bundle, "The bundle's folder")->required();
  CLI::Option* against = command
                             ->add_option("--against", arguments.against,
                                          "Also run it, and compare it with this source")
                             ->type_name("INPUT");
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
  command->add_flag("--json", arguments.json, "Print the result as JSON");
  return command;
}

}  // namespace

Command ParseArguments(int argc, char** argv, const std::string& version) {
  CLI::App app("npuc compiles a language model for an NPU, and says what it did.", "npuc");
  app.set_version_flag("--version", "npuc " + version);
  app.require_subcommand(1);
  app.failure_message([](const CLI::App* /*app*/, const CLI::Error& error) {
    return std::string("npuc: error: ") + error.what() + "; see --help\n";
  });
  CompileArguments compile;
  AddCompile(app, compile);
  ValidateArguments validate;
  const CLI::App* validating = AddValidate(app, validate);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return Finished{app.exit(error) == 0 ? 0 : 2};
  }
  if (validating->parsed()) return validate;
  return compile;
}

}  // namespace npuc::cli

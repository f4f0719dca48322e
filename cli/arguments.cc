#include "cli/arguments.h"

#include <CLI/CLI.hpp>

namespace npuc::cli {
namespace {

CLI::App* AddCompile(CLI::App& app, CompileArguments& arguments) {
  CLI::App* command = app.add_subcommand("compile", "Compile an export to a bundle");
  command->footer("Example:\n  npuc compile llama-int4/ -o llama-npu/");
  command->add_option("input", arguments.input, "An .onnx file or the folder of an export")
      ->required();
  command->add_option("-o,--output", arguments.output, "The bundle's folder")->type_name("DIR");
  command->add_option("--target", "What to compile for")->check(CLI::IsMember({"ryzenai"}));
  command->add_option("--strategy", arguments.strategy, "hybrid: NPU prefill, GPU decode")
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
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return Finished{app.exit(error) == 0 ? 0 : 2};
  }
  return compile;
}

}  // namespace npuc::cli

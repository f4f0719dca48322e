#include "tests/testing/golden.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <fstream>
#include <regex>

#include "frontends/source.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "passes/core/pass_manager.h"
#include "support/paths.h"

namespace npuc::testing {
namespace {

using absl::StrAppend;
using Words = std::vector<std::string>;

// A file's first graph, or a variant of it.
struct Case {
  std::string title;
  std::string graph;
  Words passes;
  Words before;
  GoldenSettings settings;
  bool runs_once = false;
};

void SetPreparation(const std::string& key, const std::string& value, GoldenSettings& settings) {
  const std::map<std::string, bool*> switches = {
      {"requantize", &settings.quantization.requantize},
      {"symmetric", &settings.quantization.symmetric},
      {"needs_usual_scale", &settings.contract.needs_usual_scale},
      {"takes_embeddings", &settings.contract.takes_embeddings},
      {"has_integer_matmuls", &settings.contract.has_integer_matmuls},
      {"has_fixed_shapes", &settings.contract.has_fixed_shapes},
      {"is_channel_wise", &settings.contract.is_channel_wise}};
  const std::map<std::string, int64_t*> numbers = {
      {"positions", &settings.positions},
      {"max_seq_len", &settings.contract.max_seq_len},
      {"prefill_length", &settings.contract.prefill_length},
      {"block_size", &settings.quantization.block_size}};
  if (key == "quantize") {
    settings.quantization.quantize = value;
  } else if (key == "form" && value == "canonical") {
    settings.contract.form = Contract::Form::kCanonical;
  } else if (key == "head") {
    settings.quantization.head = value;
  } else if (key == "embedding") {
    settings.quantization.embedding = value;
  } else if (key == "keep_int8") {
    settings.quantization.keep_int8 = {value};
  } else if (numbers.contains(key)) {
    *numbers.at(key) = IntegerOf(value);
  } else if (!switches.contains(key) || !absl::SimpleAtob(value, switches.at(key))) {
    FAIL("bad preparation: " << key << "=" << value);
  }
}

// Any other comment is ignored.
void ReadDirective(std::string_view line, Case& test) {
  const Words words = absl::StrSplit(line, ' ', absl::SkipEmpty());
  if (words.size() < 2 || words[0] != "#") return;
  const std::string& kind = words[1];
  const Words values(words.begin() + 2, words.end());
  if (kind == "passes:") test.passes = values;
  if (kind == "before:") test.before = values;
  if (kind == "runs:") test.runs_once = values == Words{"once"};
  for (const std::string& each : values) {
    const std::pair<std::string, std::string> pair = absl::StrSplit(each, '=');
    if (kind == "attributes:") test.settings.attributes[pair.first] = pair.second;
    if (kind == "options:") test.settings.options[pair.first] = pair.second;
    if (kind == "preparation:") SetPreparation(pair.first, pair.second, test.settings);
  }
}

Case VariantOf(Case test, std::string_view text) {
  const Words lines = absl::StrSplit(text, '\n', absl::SkipEmpty());
  test.title = lines.at(0);
  INFO(test.title);
  for (size_t i = 1; i < lines.size(); ++i) {
    std::string_view line = lines[i];
    if (absl::ConsumePrefix(&line, "- ")) {
      Words replacement;
      while (i + 1 < lines.size() && lines[i + 1].starts_with("+ "))
        replacement.push_back(lines[++i].substr(2));
      if (absl::StrReplaceAll({{line, absl::StrJoin(replacement, "\n")}}, &test.graph) == 0)
        FAIL("the graph has no '" << line << "'");
    } else if (absl::ConsumePrefix(&line, "> ")) {
      test.graph.insert(test.graph.find("\n}"), StrCat("\n", line));
    } else if (line.starts_with("#")) {
      ReadDirective(line, test);
    } else {
      FAIL("a variant cannot have the line '" << line << "'");
    }
  }
  return test;
}

std::vector<Case> ReadCases(const fs::path& path) {
  const Words sections = absl::StrSplit(Must(ReadFile(path, kMiB)), "\n---- ");
  Case first;
  for (const std::string_view line : absl::StrSplit(sections[0], '\n')) {
    if (line.starts_with("#")) {
      ReadDirective(line, first);
    } else {
      StrAppend(&first.graph, line, "\n");
    }
  }
  std::vector<Case> cases = {first};
  for (size_t i = 1; i < sections.size(); ++i) cases.push_back(VariantOf(first, sections[i]));
  return cases;
}

std::string TextOf(const Model& model) {
  std::string text = StrCat("opset ", model.opset(""), "\n");
  for (const LocalFunction& function : model.functions)
    StrAppend(&text, "function ", function.name, "\n");
  // WriteModel gives each weight a file of the weight's name.
  static const std::regex whole_file(R"(file\((w_\w+)\+0\))");
  return text + std::regex_replace(Print(*model.graph), whole_file, "$1");
}

std::string Remarks(const PassOutcome& outcome, bool has_changed) {
  const PassResult& pass = outcome.result;
  std::string out = StrCat("# ", pass.name, ": ");
  if (pass.replaced > 0) {
    StrAppend(&out, pass.replaced, " replaced");
  } else {
    out += has_changed ? "changed the graph" : "no change";
  }
  for (const auto& [name, count] : pass.subpasses) {
    if (count > 0) StrAppend(&out, ", ", name, " ", count);
  }
  for (const auto& [reason, nodes, layers] : pass.missed) {
    for (const std::string& node : nodes) StrAppend(&out, "\n#   missed ", node, ": ", reason);
  }
  for (const std::string& note : pass.notes) StrAppend(&out, "\n#   ", note);
  for (const std::string& extra : outcome.extras) StrAppend(&out, "\n#   ", extra);
  for (const std::string& warning : outcome.warnings) StrAppend(&out, "\n#   warning: ", warning);
  return out + "\n";
}

struct Record {
  std::string remarks;
  // Empty after an error.
  std::string graph = {};
  bool has_changed = false;
};

Record RunCase(const Case& test, PassRunner run) {
  const auto folder = Must(TempFolder::Create());
  Source source = Must(OpenSource(WriteModel(test.graph, *folder)));
  Model& model = source.model();
  for (const std::string& pass : test.before) Must(run(pass, test.settings, source.module));

  REQUIRE(!test.passes.empty());
  Record record{.graph = TextOf(model)};
  for (const std::string& pass : test.passes) {
    INFO(pass);
    const StatusOr<PassOutcome> outcome = run(pass, test.settings, source.module);
    if (!outcome.ok())
      return {StrCat(record.remarks, "# ", pass, ": error: ", outcome.status().message(), "\n")};
    Must(Verify(model));
    const std::string previous = std::exchange(record.graph, TextOf(model));
    record.remarks += Remarks(*outcome, record.graph != previous);
    record.has_changed |= record.graph != previous;
  }
  for (const std::string& pass : test.runs_once ? Words() : test.passes) {
    INFO("a second run of " << pass);
    CHECK(Must(run(pass, test.settings, source.module)).result.replaced == 0);
    CHECK(TextOf(model) == record.graph);
  }
  return record;
}

// The lines of `text` that `other` lacks, each prefixed with `mark`.
std::string LinesOnlyIn(std::string_view text, std::string_view other, std::string_view mark) {
  const std::set<std::string_view> common = absl::StrSplit(other, '\n');
  std::string out;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    if (!common.contains(line)) StrAppend(&out, mark, line, "\n");
  }
  return out;
}

// The whole graph, where that is shorter or only the order of its lines differs.
std::string Difference(const std::string& first, const std::string& graph) {
  if (graph == first) return "the same graph as the first\n";
  const std::string lines = LinesOnlyIn(first, graph, "- ") + LinesOnlyIn(graph, first, "+ ");
  return lines.empty() || lines.size() > graph.size() ? graph : lines;
}

void CheckFile(const fs::path& path, PassRunner run,
               std::initializer_list<std::string_view> known_options) {
  std::string actual;
  std::string first;
  for (const Case& test : ReadCases(path)) {
    INFO(test.title);
    for (const auto& [key, value] : test.settings.options) {
      if (std::ranges::count(known_options, key) == 0) FAIL("unknown option " << key);
    }
    const Record record = RunCase(test, run);
    if (test.title.empty()) {
      first = record.graph;
      actual = record.remarks + record.graph;
    } else {
      StrAppend(&actual, "\n---- ", test.title, "\n", record.remarks,
                record.has_changed ? Difference(first, record.graph) : "");
    }
  }
  const fs::path golden = fs::path(path).replace_extension(".golden");
  if (std::getenv("NPUC_UPDATE_GOLDENS")) std::ofstream(golden) << actual;
  CHECK(actual == Must(ReadFile(golden, kMiB)));
}

}  // namespace

std::string GoldenSettings::Option(const std::string& key, std::string_view fallback) const {
  return options.contains(key) ? options.at(key) : std::string(fallback);
}

StatusOr<PassOutcome> RunRegistered(const std::string& pass, const GoldenSettings& settings,
                                    Module& module, std::shared_ptr<DeviceSupport> device) {
  const Strategy::Step step{&RegisteredPass(pass), settings.attributes};
  device->set_layers(AssignLayers(*module.main().graph));
  Compilation compilation{module, settings.contract, settings.positions, settings.quantization};
  compilation.contract.device = std::move(device);
  ABSL_ASSIGN_OR_RETURN(const auto results, RunPasses({&step, 1}, compilation, {}));
  return PassOutcome{results[0], compilation.warnings};
}

void CheckGoldens(std::string_view folder, PassRunner run,
                  std::initializer_list<std::string_view> known_options) {
  std::set<fs::path> paths;
  for (const auto& entry : fs::directory_iterator(fs::path(NPUC_TESTS_FOLDER) / folder)) {
    if (entry.path().extension() == ".onnxtxt") paths.insert(entry.path());
  }
  REQUIRE(!paths.empty());
  for (const fs::path& path : paths) {
    DYNAMIC_SECTION(PathText(path.stem())) { CheckFile(path, run, known_options); }
  }
}

bool HasGoldenHit(const Pass& pass) {
  const bool may_be_check = std::ranges::none_of(pass.subpasses, &Subpass::counts);
  const std::string start = StrCat("# ", pass.name, ": ");
  for (const auto& entry : fs::recursive_directory_iterator(NPUC_TESTS_FOLDER)) {
    if (entry.path().extension() != ".golden") continue;
    const std::string text = Must(ReadFile(entry.path(), kMiB));
    for (std::string_view line : absl::StrSplit(text, '\n')) {
      if (!absl::ConsumePrefix(&line, start) || line.starts_with("no change")) continue;
      if (may_be_check || !line.starts_with("error")) return true;
    }
  }
  return false;
}

const Pass& RegisteredPass(const std::string& name) {
  if (!RegisteredPasses().contains(name)) FAIL("there is no pass " << name);
  return RegisteredPasses().at(name);
}

int64_t IntegerOf(std::string_view text) {
  int64_t number = 0;
  if (!absl::SimpleAtoi(text, &number)) FAIL("'" << text << "' is no integer");
  return number;
}

}  // namespace npuc::testing

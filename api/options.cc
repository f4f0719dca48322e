#include "api/options.h"

#include "api/compile.h"
#include "api/devices.h"
#include "api/validate.h"
#include "support/paths.h"
#include "support/text.h"

namespace npuc {
namespace {

using Kind = Option::Kind;

constexpr std::string_view kPassesGroup = "LOOKING INTO THE PASSES";

constexpr Option kMaxSeqLen{
    .flag = "--max-seq-len",
    .kind = Kind::kInteger,
    .help = "The longest sequence to run; by default the model's, at most 4096",
    .placeholder = "N",
    .least = 1,
    .commands = Option::kCompile | Option::kInspect};
constexpr Option kThreads{.flag = "--threads",
                          .kind = Kind::kInteger,
                          .help = "By default one for each core",
                          .placeholder = "N",
                          .least = 1,
                          .most = 1024,
                          .commands = Option::kCompile | Option::kValidate};
constexpr Option kForce{
    .flag = "--force", .kind = Kind::kFlag, .help = "Replace an earlier bundle"};
constexpr Option kSync{
    .flag = "--sync", .kind = Kind::kFlag, .help = "Wait until the bundle is on the disk"};
constexpr Option kDryRun{
    .flag = "--dry-run", .kind = Kind::kFlag, .help = "Plan and report, but write nothing"};

constexpr Option kCalibrate{
    .flag = "--calibrate",
    .kind = Kind::kFlag,
    .help = "Calibrate thoroughly: it takes far longer, and loses a third less",
    .group = kQuantizationGroup};
constexpr Option kPooling{
    .flag = "--pooling",
    .kind = Kind::kText,
    .help = "For an embedding model or a reranker whose files do not say how it pools",
    .choices = "cls mean max last yes-no",
    .commands = Option::kCompile | Option::kInspect};
constexpr Option kNoCalibrate{.flag = "--no-calibrate",
                              .kind = Kind::kFlag,
                              .help = "Round to nearest, and never run the model",
                              .excludes = kCalibrate.flag,
                              .group = kQuantizationGroup};
constexpr Option kCalibrationText{.flag = "--calibration-text",
                                  .kind = Kind::kText,
                                  .help = "Calibrate on this plain text or JSON Lines too",
                                  .placeholder = "FILE",
                                  .excludes = kNoCalibrate.flag,
                                  .group = kQuantizationGroup};
// The calibrator has the range.
constexpr Option kCalibrationTokens{
    .flag = "--calibration-tokens",
    .kind = Kind::kInteger,
    .help = "Calibrate on so many tokens; more take longer and lose less",
    .placeholder = "N",
    .least = INT64_MIN,
    .most = INT64_MAX,
    .excludes = kNoCalibrate.flag,
    .group = kQuantizationGroup};

constexpr Option kMaxSize{
    .flag = "--max-size",
    .kind = Kind::kSize,
    .help = "Choose the formats that lose least within this size, such as 2GiB",
    .placeholder = "SIZE",
    .excludes = kNoCalibrate.flag,
    .group = kQuantizationGroup};
constexpr Option kVerifyEach{.flag = "--verify-each",
                             .kind = Kind::kFlag,
                             .help = "Verify the graph after each pass",
                             .group = kPassesGroup};
constexpr Option kDumpIr{.flag = "--dump-ir",
                         .kind = Kind::kText,
                         .help = "Print the graph there after each pass",
                         .placeholder = "DIR",
                         .group = kPassesGroup};
constexpr Option kSkipPass{.flag = "--skip-pass",
                           .kind = Kind::kList,
                           .help = "Leave out a pass; repeatable",
                           .placeholder = "PASS",
                           .group = kPassesGroup};
constexpr Option kStopAfter{.flag = "--stop-after",
                            .kind = Kind::kText,
                            .help = "Run no pass after this one, to inspect the graph",
                            .placeholder = "PASS",
                            .group = kPassesGroup};

constexpr Option kAgainst{.flag = "--against",
                          .kind = Kind::kText,
                          .help = "Also run it, and compare it with this source",
                          .placeholder = "INPUT",
                          .commands = Option::kValidate};
constexpr Option kDevice{
    .flag = "--device",
    .kind = Kind::kText,
    .help = "Also run it on the NPU, or on the vendor's simulator, and time it",
    .choices = "npu simulator cpu",
    .by_default = "cpu",
    .commands = Option::kValidate};
constexpr Option kSourceAdapter{.flag = "--adapter",
                                .kind = Kind::kText,
                                .help = "The LoRA adapter of that source",
                                .placeholder = "DIR",
                                .commands = Option::kValidate,
                                .needs = kAgainst.flag};
constexpr Option kTokens{.flag = "--tokens",
                         .kind = Kind::kList,
                         .help = "Token ids to run, in place of seeded ones",
                         .placeholder = "ID,...",
                         .commands = Option::kValidate,
                         .needs = kAgainst.flag,
                         .takes_many_words = true};
constexpr Option kPrefill{.flag = "--prefill",
                          .kind = Kind::kInteger,
                          .help = "The length of the seeded prompt",
                          .placeholder = "N",
                          .by_default = "7",
                          .least = 2,
                          .most = 1 << 20,
                          .commands = Option::kValidate,
                          .needs = kAgainst.flag,
                          .excludes = kTokens.flag};
constexpr Option kDecode{.flag = "--decode",
                         .kind = Kind::kInteger,
                         .help = "How many of the tokens run one at a time",
                         .placeholder = "N",
                         .by_default = "8",
                         .most = 1 << 20,
                         .commands = Option::kValidate,
                         .needs = kAgainst.flag};
constexpr Option kSeed{.flag = "--seed",
                       .kind = Kind::kInteger,
                       .help = "For the tokens",
                       .placeholder = "N",
                       .by_default = "0",
                       .most = INT64_MAX,
                       .commands = Option::kValidate,
                       .needs = kAgainst.flag};
constexpr Option kMaxError{.flag = "--max-error",
                           .kind = Kind::kNumber,
                           .help = "The logits' largest relative L2 error",
                           .placeholder = "X",
                           .commands = Option::kValidate,
                           .needs = kAgainst.flag};
constexpr Option kWhole{
    .flag = "--whole",
    .kind = Kind::kFlag,
    .help = "Run the bundle in one session, as a runtime does, with all of it in memory",
    .commands = Option::kValidate,
    .needs = kAgainst.flag};
constexpr Option kExpect{.flag = "--expect",
                         .kind = Kind::kText,
                         .help = "Also check the counts and bounds of this JSON file",
                         .placeholder = "FILE",
                         .commands = Option::kValidate};
constexpr Option kUpdate{.flag = "--update",
                         .kind = Kind::kFlag,
                         .help = "Write that file from this build, if it is good",
                         .commands = Option::kValidate,
                         .needs = kExpect.flag};
constexpr Option kRecord{
    .flag = "--record",
    .kind = Kind::kText,
    .help = "Save tokens and logits there, for device_check.py to replay on the device",
    .placeholder = "FILE",
    .commands = Option::kValidate,
    .needs = kAgainst.flag};
constexpr Option kJunit{.flag = "--junit",
                        .kind = Kind::kText,
                        .help = "Also write the result there, as JUnit XML",
                        .placeholder = "FILE",
                        .commands = Option::kValidate};
constexpr Option kMarkdown{.flag = "--markdown",
                           .kind = Kind::kText,
                           .help = "Also write a summary there",
                           .placeholder = "FILE",
                           .commands = Option::kValidate};

Status CheckCommon(const OptionValues& values, Option::Command command) {
  for (const Option& option : CommonOptions()) {
    if ((option.commands & command) != 0) ABSL_RETURN_IF_ERROR(values.Check(option));
  }
  return OkStatus();
}

int IntOf(const OptionValues& values, const Option& option) {
  return static_cast<int>(values.Integer(option).value_or(0));
}

StatusOr<Option> FindOption(std::string_view flag, Option::Command command) {
  std::vector<Option> options = CommonOptions();
  for (const TargetInfo* target : AllTargetInfos())
    options.insert(options.end(), target->options.begin(), target->options.end());
  std::vector<std::string> known;
  for (const Option& option : options) {
    if ((option.commands & command) == 0) continue;
    if (flag == option.flag || (flag == option.short_flag && !flag.empty())) return option;
    known.emplace_back(option.flag);
  }
  return BadInput("unknown flag '", flag, "'", DidYouMean(flag, known));
}

}  // namespace

std::vector<Option> CommonOptions() {
  std::vector options = {kOutput,  kAdapter, kTarget, kStrategy, kModelName, kMaxSeqLen,
                         kPooling, kThreads, kForce,  kSync,     kDryRun,    kAttributes};
  std::ranges::copy(QuantizationOptions::Flags(), std::back_inserter(options));
  options.insert(options.end(), {kCalibrate,    kNoCalibrate, kCalibrationText, kCalibrationTokens,
                                 kMaxSize,      kVerifyEach,  kDumpIr,          kSkipPass,
                                 kStopAfter,    kAgainst,     kDevice,          kSourceAdapter,
                                 kTokens,       kPrefill,     kDecode,          kSeed,
                                 kMaxError,     kWhole,       kExpect,          kUpdate,
                                 kRecord,       kJunit,       kMarkdown,        kDataExtension,
                                 kDataThreshold});
  return options;
}

StatusOr<BuildOptions> BuildOptionsOf(OptionValues values, Option::Command command) {
  ABSL_RETURN_IF_ERROR(CheckCommon(values, command));
  ABSL_ASSIGN_OR_RETURN(std::string why_target, ChooseTarget(values));
  BuildOptions options{.target = values.Text(kTarget),
                       .why_target = std::move(why_target),
                       .strategy = {.name = values.Text(kStrategy),
                                    .skipped = values.Texts(kSkipPass),
                                    .stop_after = values.Text(kStopAfter)},
                       .quantization = QuantizationOptions::Of(values),
                       .pooling = values.Text(kPooling),
                       .may_run_model = !values.Has(kNoCalibrate),
                       .max_size = values.Size(kMaxSize),
                       .model_name = values.Text(kModelName),
                       .data_extension = values.Text(kDataExtension),
                       .data_threshold = static_cast<uint64_t>(IntOf(values, kDataThreshold)),
                       .max_seq_len = values.Integer(kMaxSeqLen),
                       .values = values};
  if (values.Has(kCalibrate) || values.Has(kCalibrationText) || values.Has(kCalibrationTokens)) {
    options.calibration = {.text = values.Path(kCalibrationText),
                           .tokens = values.Integer(kCalibrationTokens)};
  }
  for (const std::string& setting : values.Texts(kAttributes)) {
    const size_t equals = setting.find('=');
    if (equals == std::string::npos)
      return BadInput(kAttributes.flag, " takes KEY=VALUE, not '", setting, "'");
    options.strategy.attributes[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
  return options;
}

StatusOr<CompileOptions> CompileOptionsOf(std::string_view input, const OptionValues& values) {
  if (input.empty()) return BadInput("name the model to compile; see --help");
  ABSL_ASSIGN_OR_RETURN(BuildOptions build, BuildOptionsOf(values, Option::kCompile));
  return CompileOptions{.input = PathFromText(input),
                        .adapter = values.Path(kAdapter),
                        .output = values.Path(kOutput),
                        .build = std::move(build),
                        .dry_run = values.Has(kDryRun),
                        .force = values.Has(kForce),
                        .sync = values.Has(kSync),
                        .threads = IntOf(values, kThreads),
                        .verify_each = values.Has(kVerifyEach),
                        .dump_folder = values.Path(kDumpIr)};
}

StatusOr<ValidateOptions> ValidateOptionsOf(std::string_view bundle, const OptionValues& values) {
  ABSL_RETURN_IF_ERROR(CheckCommon(values, Option::kValidate));
  Ints tokens;
  for (const std::string& id : values.Texts(kTokens)) {
    if (!absl::SimpleAtoi(id, &tokens.emplace_back()))
      return BadInput(kTokens.flag, " takes token ids, not '", id, "'");
  }
  return ValidateOptions{
      .bundle = PathFromText(bundle),
      .against = values.Path(kAgainst),
      .adapter = values.Path(kSourceAdapter),
      .values = values,
      .compare = {.tokens = std::move(tokens),
                  .prefill = IntOf(values, kPrefill),
                  .decode = IntOf(values, kDecode),
                  .seed = static_cast<uint64_t>(values.Integer(kSeed).value_or(0)),
                  .max_error = values.Number(kMaxError),
                  .threads = IntOf(values, kThreads),
                  .whole = values.Has(kWhole)},
      .device = RunsOnNamed(values.Text(kDevice)),
      .expect = values.Path(kExpect),
      .update = values.Has(kUpdate),
      .record = values.Path(kRecord),
      .junit = values.Path(kJunit),
      .markdown = values.Path(kMarkdown)};
}

Status AddFlags(std::span<const std::string> words, Option::Command command, OptionValues& values) {
  for (size_t i = 0; i < words.size(); ++i) {
    const size_t equals = words[i].find('=');
    ABSL_ASSIGN_OR_RETURN(const Option option, FindOption(words[i].substr(0, equals), command));
    if (option.kind == Kind::kFlag) {
      if (equals != std::string::npos) return BadInput(option.flag, " takes no value");
      values.Add(option.flag, "true");
    } else if (equals != std::string::npos) {
      values.Add(option.flag, words[i].substr(equals + 1));
    } else if (++i < words.size()) {
      values.Add(option.flag, words[i]);
    } else {
      return BadInput(option.flag, " needs a value");
    }
  }
  return OkStatus();
}

}  // namespace npuc

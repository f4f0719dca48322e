// `npuc run`: a conversation with a bundle.
#pragma once

#include <map>
#include <set>

#include "api/devices.h"
#include "exec/language_model.h"
#include "exec/token_picker.h"
#include "exec/tokenizer.h"

namespace npuc {

inline constexpr size_t kLargestQuestion = 4 << 20;

struct ChatOptions {
  fs::path bundle;
  // Empty leaves it to the chat template.
  std::string system_message;
  // A JSON file with the tools that the model may call. May be empty.
  fs::path tools;
  // The most tokens in one answer.
  int64_t max_tokens = 1024;
  // Whether to take the likeliest token, whatever the bundle's settings say.
  bool is_greedy = false;
  // Takes the place of the bundle's. 0 is greedy, and any other samples.
  std::optional<double> temperature;
  uint64_t seed = 0;
  int threads = 0;
  // By default the NPU, if the bundle runs there, and otherwise the CPU.
  std::optional<RunsOn> device;
  // Is told when a vendor's runtime starts to load the bundle, which may take minutes.
  std::function<void(std::string_view line)> log;
};

struct Answer {
  enum class Stop : uint8_t { kEndToken, kMaxTokens, kContextFull };

  // With the special tokens that mark its parts, such as reasoning and calls of tools.
  std::string text;
  // Without the end token.
  std::vector<int64_t> tokens;
  std::vector<int64_t> prompt_tokens;
  Stop stop = Stop::kEndToken;
  std::vector<std::string> notes;
};

std::string ToJson(const Answer& answer, const RunDevice& device);

class Chat {
 public:
  static StatusOr<Chat> Open(const ChatOptions& options);

  const RunDevice& device() const { return device_; }

  // Gives `show` each piece of the answer as it comes. A model with no chat template continues the
  // question, and remembers nothing.
  StatusOr<Answer> Ask(std::string_view question, absl::FunctionRef<Status(std::string_view)> show);

 private:
  // Sets model_ and device_.
  Status LoadModel(const Manifest& manifest);

  // Forgets the oldest turns while the prompt does not fit.
  StatusOr<std::vector<int64_t>> PromptFor(const std::string& question, Answer& answer);

  Status ReadMarkers(const ChatSetup& setup);
  // Whether the tools change the prompt.
  bool ShowsTools() const;
  // Refuses a token that the tokenizer has and the model does not.
  Status CheckKnown(std::span<const int64_t> tokens) const;

  Chat(ChatOptions options, const ChatSetup& setup)
      : options_(std::move(options)),
        ends_(setup.tokens.ends),
        picker_(setup.sampling, options_.seed) {}

  ChatOptions options_;
  std::vector<int64_t> ends_;
  TokenPicker picker_;
  int64_t context_ = 0;
  // 0 if it is not known.
  int64_t vocabulary_ = 0;
  Json tools_;
  // The texts of the added tokens, and those among them that an answer shows and decoding leaves
  // out.
  std::map<int64_t, std::string> added_;
  std::set<int64_t> markers_;
  std::unique_ptr<Artifact> artifact_;
  std::unique_ptr<LanguageModel> model_;
  RunDevice device_;
  std::optional<Tokenizer> tokenizer_;
  // Questions and answers in turn.
  std::deque<std::string> turns_;
};

}  // namespace npuc

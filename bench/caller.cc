// Calls the C++ interface once, so that the benchmark can time that beside the command line.
//
//   npuc_caller compile INPUT OUTPUT [FLAG...] | validate BUNDLE INPUT | embed BUNDLE | rank BUNDLE
//   QUERY

#include <npuc/npuc.h>

#include <iostream>

namespace {

std::vector<std::string> InputLines() {
  std::vector<std::string> lines;
  for (std::string line; std::getline(std::cin, line);) lines.push_back(line);
  return lines;
}

npuc::api::Result Call(const std::vector<std::string>& words) {
  using namespace npuc::api;
  const std::string command = words.size() < 2 ? "" : words[0];
  if (command == "compile" && words.size() >= 3) {
    CompileOptions options;
    options.input = words[1];
    options.output = words[2];
    options.flags.assign(words.begin() + 3, words.end());
    return Compile(options);
  }
  if (command == "validate" && words.size() == 3) return Validate({words[1], words[2], {}, {}});
  if (command != "embed" && command != "rank") return {2, "no such command", {}};
  const EncodeOptions options{words[1], {}, {}, 0};
  const std::vector<std::string> texts = InputLines();
  const EncodeResult result =
      command == "embed" ? Embed(options, texts) : Rank(options, words.back(), texts);
  const bool is_whole = result.embeddings.size() + result.scores.size() == texts.size();
  return {result && !is_whole ? 1 : result.exit_code, result.message, {}};
}

}  // namespace

int main(int argc, char** argv) {
  const npuc::api::Result result = Call({argv + 1, argv + argc});
  std::cerr << result.message;
  return result.exit_code;
}

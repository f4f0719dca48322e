// npuc's interface for C++17 programs. Later releases only add to it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace npuc::api {

class Node;

// A tensor of the graph. Values and nodes are handles, which are valid while their pass runs.
class Value {
 public:
  // False for an omitted operand, which has no name, producer or reader.
  explicit operator bool() const { return value_ != nullptr; }
  bool operator==(const Value& other) const { return value_ == other.value_; }

  std::string name() const;
  // Nothing for a graph input or an initializer.
  std::optional<Node> producer() const;
  // The number of uses. Being a graph output counts as a use.
  int reader_count() const;
  // The value of a float constant with one element.
  std::optional<float> scalar() const;

 private:
  friend struct Handles;
  void* value_ = nullptr;
};

class Node {
 public:
  std::string name() const;
  std::string op_type() const;
  std::string domain() const;
  Value input(int slot) const;
  Value output(int slot = 0) const;

  std::int64_t int_attribute(const std::string& name, std::int64_t fallback) const;
  float float_attribute(const std::string& name, float fallback) const;
  void set_int_attribute(const std::string& name, std::int64_t value) const;
  void set_float_attribute(const std::string& name, float value) const;

 private:
  friend struct Handles;
  void* node_ = nullptr;
};

// The graph that a pass edits: the decoder graph, after npuc's prepare passes and before its
// fusions.
class Graph {
 public:
  // Visits the nodes in order, and skips any node that an earlier visit has replaced.
  void ForEachNode(const std::function<void(Node)>& visit);
  // Adds a node with a single output right after `anchor`. The inputs must be computed before that
  // point.
  Node AddNode(Node anchor, const std::string& op_type, const std::string& domain,
               const std::vector<Value>& inputs);
  // `fresh` takes over the readers of `old`, and nodes that only `old` needed are erased. Counts as
  // a rewrite.
  void Replace(Value old, Value fresh);

  // Rewrites and notes appear in the report, just as for npuc's own passes.
  void CountRewrite();
  void Miss(Node node, const std::string& reason);
  void Warn(const std::string& text);

 private:
  friend struct Handles;
  void* context_ = nullptr;
};

struct Pass {
  std::string name;
  std::function<void(Graph&)> run;
};

struct Result {
  // The command line's exit code: 0 done, 1 a check failed, 2 bad input, 3 the system failed.
  int exit_code = 0;
  std::string message;
  // The report or the validation as JSON. Empty if the command failed before producing it.
  std::string json;

  explicit operator bool() const { return exit_code == 0; }
};

// The fields mirror flags of `npuc compile` and `npuc validate`, and an empty text leaves a flag at
// its default. `flags` takes the words of any other, and wins over a field:
//
//   options.flags = {"--max-seq-len", "1024", "--keep-int8=lm_head", "--calibrate"};
struct CompileOptions {
  std::string input;
  std::string output;
  std::string target;
  std::string strategy;
  std::string runtime;
  std::map<std::string, std::string> attributes;
  std::vector<std::string> txn_libraries;
  bool quantize = true;
  bool force = false;
  bool dry_run = false;
  std::vector<Pass> passes;
  std::vector<std::string> flags;
};

struct ValidateOptions {
  std::string bundle;
  std::string against;
  std::string expect;
  std::vector<std::string> flags;
};

Result Compile(const CompileOptions& options);
Result Validate(const ValidateOptions& options);

// The fields mirror flags of `npuc embed` and `npuc rank`.
struct EncodeOptions {
  std::string bundle;
  // With no value, the model's default prompt.
  std::optional<std::string> prompt;
  std::string device;
  int threads = 0;
};

// Its `json` is empty.
struct EncodeResult : Result {
  // One of the two has an entry for each text.
  std::vector<std::vector<float>> embeddings;
  std::vector<float> scores;
  // The places of the texts that were too long, and were cut.
  std::vector<std::size_t> cut;
};

// Each call loads the bundle, so give it many texts at once.
EncodeResult Embed(const EncodeOptions& options, const std::vector<std::string>& texts);
EncodeResult Rank(const EncodeOptions& options, const std::string& query,
                  const std::vector<std::string>& texts);

}  // namespace npuc::api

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
  // Being a graph output counts as one.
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

// What a pass works on: the decoder graph, after npuc's prepare passes and before its fusions.
class Graph {
 public:
  // Visits the nodes in order, but for those that are replaced on the way.
  void ForEachNode(const std::function<void(Node)>& visit);
  // A node with one output, right behind `anchor`, before which its inputs must be computed.
  Node AddNode(Node anchor, const std::string& op_type, const std::string& domain,
               const std::vector<Value>& inputs);
  // `fresh` takes over the readers of `old`, and what only `old` needed is erased. Counts a
  // rewrite.
  void Replace(Value old, Value fresh);

  // These go into the report, as those of npuc's own passes do.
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
  // As the command line's: 0 done, 1 a check failed, 2 bad input, 3 the system failed.
  int exit_code = 0;
  std::string message;
  // The report or the validation, if it came to one.
  std::string json;

  explicit operator bool() const { return exit_code == 0; }
};

// These are the flags of `npuc compile` and `npuc validate`.
struct CompileOptions {
  std::string input;
  std::string output;
  std::string target = "ryzenai";
  std::string strategy = "hybrid";
  std::string runtime = "ryzenai";
  std::map<std::string, std::string> attributes;
  std::vector<std::string> txn_libraries;
  bool quantize = true;
  bool force = false;
  bool dry_run = false;
  std::vector<Pass> passes;
};

struct ValidateOptions {
  std::string bundle;
  std::string against;
  std::string expect;
};

Result Compile(const CompileOptions& options);
Result Validate(const ValidateOptions& options);

}  // namespace npuc::api

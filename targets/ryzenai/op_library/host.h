// An operator's view of ONNX Runtime. Errors are exceptions, which registry.cc turns into a status.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

struct OrtKernelContext;
struct OrtKernelInfo;

namespace npuc::ops {

using Dims = std::vector<int64_t>;

// Numbered as in ONNX.
enum class Element : uint8_t {
  kAny = 0,
  kFloat32 = 1,
  kUint8 = 2,
  kInt8 = 3,
  kInt32 = 6,
  kInt64 = 7,
  kFloat16 = 10,
  kBfloat16 = 16,
};

inline void Require(bool condition, std::string_view message) {
  if (!condition) throw std::runtime_error(std::string(message));
}

// A node, while its operator is being made.
class NodeInfo {
 public:
  NodeInfo(const OrtKernelInfo* info, std::string op_type)
      : info_(info), op_type_(std::move(op_type)) {}

  const std::string& op_type() const { return op_type_; }
  std::string name() const;
  std::string InputName(size_t slot) const;
  // A symbolic or unknown dimension is -1.
  Dims DeclaredOutputDims(size_t slot) const;
  std::optional<std::string> SessionConfig(const char* key) const;

  // With no fallback, the attribute is required.
  int64_t Int(const std::string& key, std::optional<int64_t> fallback = {}) const;
  float Float(const std::string& key, std::optional<float> fallback = {}) const;
  std::string String(const std::string& key) const;
  std::optional<Dims> Ints(const std::string& key) const;

  // Whether it is for the kernels of Ryzen AI 1.8 and later.
  bool is_v2() const { return String("mladf_version") == "v2"; }

 private:
  const OrtKernelInfo* info_;
  std::string op_type_;
};

struct Operand {
  bool present = false;
  Element element = Element::kAny;
  Dims dims;
  size_t count = 0;
  const void* data = nullptr;

  template <typename T>
  const T* as() const {
    return static_cast<const T*>(data);
  }
};

// One run of a node.
class Call {
 public:
  explicit Call(OrtKernelContext* context) : context_(context) {}

  Operand Input(size_t slot) const;
  // Null if the node does not have that output.
  void* Output(size_t slot, const Dims& dims) const;
  // On the session's threads. `task` must not throw.
  void ParallelFor(size_t count, const std::function<void(size_t)>& task) const;

 private:
  OrtKernelContext* context_;
};

// Is run from many threads at once.
class Operator {
 public:
  virtual ~Operator() = default;
  virtual void Compute(const Call& call) const = 0;
};

}  // namespace npuc::ops

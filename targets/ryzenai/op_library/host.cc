#include "targets/ryzenai/op_library/host.h"

#include <onnxruntime_cxx_api.h>

namespace npuc::ops {
namespace {

// The C++ interface throws for an attribute that is absent.
template <typename Read>
auto IfPresent(Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const Ort::Exception&) {
    return std::nullopt;
  }
}

template <typename T>
T Scalar(const OrtKernelInfo* info, const std::string& key, std::optional<T> fallback) {
  const auto value =
      IfPresent([&] { return Ort::ConstKernelInfo(info).GetAttribute<T>(key.c_str()); });
  Require(value || fallback, "the attribute " + key + " is missing");
  return value ? *value : *fallback;
}

}  // namespace

std::string NodeInfo::name() const { return Ort::ConstKernelInfo(info_).GetNodeName(); }

std::string NodeInfo::InputName(size_t slot) const {
  const Ort::ConstKernelInfo info(info_);
  return slot < info.GetInputCount() ? info.GetInputName(slot) : "";
}

Dims NodeInfo::DeclaredOutputDims(size_t slot) const {
  return Ort::ConstKernelInfo(info_).GetOutputTypeInfo(slot).GetTensorTypeAndShapeInfo().GetShape();
}

std::optional<std::string> NodeInfo::SessionConfig(const char* key) const {
  const Ort::KeyValuePairs entries = Ort::ConstKernelInfo(info_).GetConfigEntries();
  const char* value = entries.GetValue(key);
  return value ? std::optional<std::string>(value) : std::nullopt;
}

int64_t NodeInfo::Int(const std::string& key, std::optional<int64_t> fallback) const {
  return Scalar(info_, key, fallback);
}

float NodeInfo::Float(const std::string& key, std::optional<float> fallback) const {
  return Scalar(info_, key, fallback);
}

std::string NodeInfo::String(const std::string& key) const {
  return Scalar<std::string>(info_, key, "");
}

std::optional<Dims> NodeInfo::Ints(const std::string& key) const {
  return IfPresent([&] { return Ort::ConstKernelInfo(info_).GetAttributes<int64_t>(key.c_str()); });
}

Operand Call::Input(size_t slot) const {
  const Ort::KernelContext context(context_);
  if (slot >= context.GetInputCount()) return {};
  const Ort::ConstValue value = context.GetInput(slot);
  if (!value) return {};
  const auto info = value.GetTensorTypeAndShapeInfo();
  return {.present = true,
          .element = static_cast<Element>(info.GetElementType()),
          .dims = info.GetShape(),
          .count = info.GetElementCount(),
          .data = value.GetTensorRawData()};
}

void* Call::Output(size_t slot, const Dims& dims) const {
  const Ort::KernelContext context(context_);
  if (slot >= context.GetOutputCount()) return nullptr;
  return context.GetOutput(slot, dims).GetTensorMutableRawData();
}

void Call::ParallelFor(size_t count, const std::function<void(size_t)>& task) const {
  using Task = const std::function<void(size_t)>*;
  Task pointer = &task;
  const auto run = [](void* data, size_t index) { (**static_cast<Task*>(data))(index); };
  if (count == 1) return task(0);
  Ort::KernelContext(context_).ParallelFor(run, count, 0, static_cast<void*>(&pointer));
}

}  // namespace npuc::ops

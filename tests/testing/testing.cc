#include "tests/testing/testing.h"

#include <hwy/targets.h>
#include <onnx/defs/parser.h>

#include <fstream>

namespace npuc::testing {

std::string SeededBytes(uint64_t state, size_t count) {
  std::string bytes;
  while (bytes.size() < count) {
    uint64_t z = state += 0x9E3779B97F4A7C15;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    z ^= z >> 31;
    bytes.append(reinterpret_cast<const char*>(&z), sizeof z);
  }
  bytes.resize(count);
  return bytes;
}

std::string BytesOf(const Tensor& tensor) {
  // Not zeros, so that a byte that the recipe leaves unwritten shows.
  std::string bytes(tensor.byte_size(), '\xA5');
  Must(tensor.Read(0, WritableBytes(bytes)));
  return bytes;
}

fs::path WriteModel(std::string_view text, const TempFolder& folder) {
  const bool has_header = text.find("opset_import") != std::string_view::npos;
  const std::string source =
      StrCat(has_header ? "" : R"(<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>)",
             "\n", text);
  onnx::ModelProto model;
  const auto status = onnx::OnnxParser::Parse(model, source.c_str());
  if (!status.IsOK()) FAIL(status.ErrorMessage());

  onnx::GraphProto& graph = *model.mutable_graph();
  for (auto input = graph.input().begin(); input != graph.input().end();) {
    if (!input->name().starts_with("w_")) {
      ++input;
      continue;
    }
    onnx::TensorProto& tensor = *graph.add_initializer();
    tensor.set_name(input->name());
    tensor.set_data_type(input->type().tensor_type().elem_type());
    for (const auto& dim : input->type().tensor_type().shape().dim()) {
      tensor.add_dims(dim.dim_value());
    }
    const auto size = Tensor::ByteSize(DTypeFromOnnx(tensor.data_type()), tensor.dims());
    std::string bytes = SeededBytes(graph.initializer_size(), size.value_or(0));
    // Without the top bit of the exponent, every float is finite.
    for (char& byte : bytes) byte &= static_cast<char>(0xBF);
    std::ofstream(folder.path() / tensor.name(), std::ios::binary) << bytes;
    tensor.set_data_location(onnx::TensorProto::EXTERNAL);
    onnx::StringStringEntryProto& location = *tensor.add_external_data();
    location.set_key("location");
    location.set_value(tensor.name());
    input = graph.mutable_input()->erase(input);
  }
  const fs::path path = folder.path() / "model.onnx";
  std::ofstream(path, std::ios::binary) << model.SerializeAsString();
  return path;
}

void ForEachVectorTarget(absl::FunctionRef<void()> body) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    INFO("target " << hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    body();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace npuc::testing

#pragma once

#include <array>

#include "exec/array.h"
#include "support/loaded_library.h"

namespace npuc::openvino {

// The part of OpenVINO's C interface that npuc calls. Each function gives 0 on success.
struct CApi {
  struct Property {
    const char* key;
    const char* value;
  };
  struct Shape {
    int64_t rank;
    int64_t* dims;
  };
  // Each range has its least size and its greatest.
  struct PartialShape {
    std::array<int64_t, 2> rank;
    std::array<int64_t, 2>* dims;
  };
  // Values of ov_element_type_e.
  static constexpr int kI32 = 9;
  static constexpr int kI64 = 10;

  static StatusOr<CApi> Load(const fs::path& file);

  Status Check(int code) const;
  // With `is_simulated`, the CPU behind the NPU plugin computes in fp32.
  StatusOr<CObject> CreateCore(bool is_simulated) const;
  // `array` has integers.
  Status Feed(void* request, const std::string& name, Array array) const;
  // Runs the request, and gives an output of fp32.
  StatusOr<std::vector<float>> Infer(void* request, const char* output) const;

  const char* (*last_error)();
  void (*free_text)(const char* text);
  int (*create_core)(void** core);
  void (*free_core)(void* core);
  int (*set_properties)(const void* core, const char* device, size_t count, const Property* list);
  int (*compile)(const void* core, const char* file, const char* device, size_t count,
                 const Property* list, void** model);
  int (*read_graph)(const void* core, const char* xml, const char* bin, void** graph);
  int (*reshape)(const void* graph, const char* input, PartialShape shape);
  int (*compile_graph)(const void* core, const void* graph, const char* device, size_t count,
                       const Property* list, void** model);
  void (*free_graph)(void* graph);
  void (*free_model)(void* model);
  int (*create_request)(const void* model, void** request);
  void (*free_request)(void* request);
  int (*set_tensor)(void* request, const char* name, const void* tensor);
  int (*infer)(void* request);
  int (*get_tensor)(const void* request, const char* name, void** tensor);
  int (*create_tensor)(int type, Shape shape, void** tensor);
  int (*tensor_data)(const void* tensor, void** data);
  int (*tensor_size)(const void* tensor, size_t* elements);
  void (*free_tensor)(void* tensor);
};

}  // namespace npuc::openvino

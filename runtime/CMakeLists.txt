# Only ONNX Runtime's headers are needed to build: it is loaded when a model is to be run.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h REQUIRED
  PATH_SUFFIXES onnxruntime onnxruntime/core/session)
add_library(npuc_onnxruntime INTERFACE)
target_include_directories(npuc_onnxruntime SYSTEM INTERFACE ${ONNXRUNTIME_INCLUDE_DIR})
target_compile_definitions(npuc_onnxruntime INTERFACE ORT_API_MANUAL_INIT)

add_subdirectory(ops)
add_subdirectory(validate)

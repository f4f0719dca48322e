# Finds the libraries, or with NPUC_SOURCES builds them under the same names.
find_package(Threads REQUIRED)
find_program(PROTOC protoc REQUIRED)
# Only ONNX Runtime's headers are needed to build: it is loaded when a model is to be run.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h REQUIRED
  PATH_SUFFIXES onnxruntime onnxruntime/core/session)
add_library(npuc_onnxruntime INTERFACE)
target_include_directories(npuc_onnxruntime SYSTEM INTERFACE ${ONNXRUNTIME_INCLUDE_DIR})
target_compile_definitions(npuc_onnxruntime INTERFACE ORT_API_MANUAL_INIT)

if(NPUC_SOURCES)
  add_subdirectory(cmake/from_source EXCLUDE_FROM_ALL SYSTEM)
  return()
endif()

foreach(package absl protobuf ONNX nlohmann_json hwy CLI11 yaml-cpp mimalloc utf8proc RapidJSON libzip pugixml)
  find_package(${package} CONFIG REQUIRED)
endforeach()
find_package(PCRE2 CONFIG REQUIRED COMPONENTS 8BIT)
find_library(XXHASH_LIBRARY xxhash REQUIRED)
# Only the headers of these two are needed to build: they are loaded when a model is fetched.
find_package(CURL 7.85 REQUIRED)
if(LINUX)
  find_package(OpenSSL 3 REQUIRED)
endif()
if(NPUC_BUILD_TESTS)
  find_package(Catch2 3 CONFIG REQUIRED)
endif()

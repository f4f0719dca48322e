find_package(PCRE2 CONFIG REQUIRED COMPONENTS 8BIT)
find_package(utf8proc CONFIG REQUIRED)
find_package(RapidJSON CONFIG REQUIRED)
find_package(CURL 7.85 REQUIRED)

npuc_library(support
  absl::statusor absl::status_macros absl::strings absl::str_format nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE absl::flat_hash_map CURL::libcurl PCRE2::8BIT RapidJSON utf8proc::utf8proc yaml-cpp::yaml-cpp
  ${CMAKE_DL_LIBS})
# half.h needs the headers of Highway and ONNX Runtime, but neither library.
target_include_directories(npuc_support SYSTEM PUBLIC
  $<TARGET_PROPERTY:hwy::hwy,INTERFACE_INCLUDE_DIRECTORIES> ${ONNXRUNTIME_INCLUDE_DIR})

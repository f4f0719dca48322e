npuc_library(support
  absl::statusor absl::status_macros absl::strings absl::str_format nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE absl::flat_hash_map PCRE2::8BIT RapidJSON utf8proc::utf8proc yaml-cpp::yaml-cpp
  ${CMAKE_DL_LIBS} "$<$<BOOL:${WIN32}>:advapi32;bcrypt;cfgmgr32;setupapi>")
target_include_directories(npuc_support SYSTEM PRIVATE ${CURL_INCLUDE_DIRS} ${OPENSSL_INCLUDE_DIR})
if(TARGET libcurl_shared)
  add_dependencies(npuc_companions libcurl_shared)
  install(FILES $<TARGET_FILE:libcurl_shared> DESTINATION lib)
elseif(WIN32)
  find_file(CURL_DLL libcurl.dll PATH_SUFFIXES bin REQUIRED)
  file(COPY ${CURL_DLL} DESTINATION ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
endif()
# half.h needs the headers of Highway and ONNX Runtime, but neither library.
target_include_directories(npuc_support SYSTEM PUBLIC
  $<TARGET_PROPERTY:hwy::hwy,INTERFACE_INCLUDE_DIRECTORIES> ${ONNXRUNTIME_INCLUDE_DIR})
set_source_files_properties(version.cc PROPERTIES
  COMPILE_DEFINITIONS NPUC_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON)

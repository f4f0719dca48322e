# The libraries, as static ones from the folder that scripts/fetch_sources.py fills. Those that are
# only headers come from the host's packages.
enable_language(C)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
add_compile_options(-w)

# Makes a library that has each of NAMES. All SOURCES but those that match APART are compiled in
# batches, which takes a fraction of the time.
function(npuc_from_source target)
  cmake_parse_arguments(PARSE_ARGV 1 "" "" "APART" "NAMES;SOURCES;INCLUDES;DEFINES;USES")
  add_library(${target} STATIC ${_SOURCES})
  target_include_directories(${target} SYSTEM PUBLIC ${_INCLUDES})
  target_compile_definitions(${target} PUBLIC ${_DEFINES})
  target_link_libraries(${target} PUBLIC ${_USES})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 40)
  if(_APART)
    list(FILTER _SOURCES INCLUDE REGEX ${_APART})
    set_source_files_properties(${_SOURCES} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
  foreach(name ${_NAMES})
    add_library(${name} ALIAS ${target})
  endforeach()
endfunction()

# The host's include folder also has headers that are not for this platform.
set(headers ${CMAKE_CURRENT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${headers})
foreach(name nlohmann/json.hpp CLI/CLI.hpp rapidjson/reader.h xxhash.h openssl/evp.h)
  find_path(folder ${name} NO_CACHE REQUIRED)
  string(REGEX REPLACE "/.*" "" top ${name})
  file(COPY ${folder}/${top} DESTINATION ${headers} FOLLOW_SYMLINK_CHAIN)
  unset(folder)
endforeach()
add_library(host_headers INTERFACE)
target_include_directories(host_headers SYSTEM INTERFACE ${headers})
target_compile_definitions(host_headers INTERFACE XXH_INLINE_ALL)
foreach(name nlohmann_json::nlohmann_json CLI11::CLI11 RapidJSON)
  add_library(${name} ALIAS host_headers)
endforeach()
set(XXHASH_LIBRARY host_headers PARENT_SCOPE)

set(root ${NPUC_SOURCES}/grpc/abseil-cpp)
file(GLOB_RECURSE sources ${root}/absl/*.cc)
list(FILTER sources EXCLUDE REGEX
  "test|benchmark|mock|matchers|fuzz|print_hash|gentables|/(flags|random)/|absl/log/flags|failure_signal|poison")
if(NOT WIN32)
  list(FILTER sources EXCLUDE REGEX "_win[.]cc")
endif()
set(names statusor status_macros strings str_format flat_hash_map flat_hash_set node_hash_map time)
list(TRANSFORM names PREPEND absl::)
npuc_from_source(abseil NAMES ${names} SOURCES ${sources} INCLUDES ${root}
  APART "/(numbers|utf8_for_code_point|vlog_config|log_entry|time|time_zone_posix)[.]cc"
  USES Threads::Threads $<$<BOOL:${WIN32}>:dbghelp> $<$<BOOL:${WIN32}>:bcrypt>)

# npuc uses no reflection, so protobuf's lite runtime is enough.
set(protobuf_SOURCE_DIR ${NPUC_SOURCES}/grpc/protobuf)
include(${protobuf_SOURCE_DIR}/src/file_lists.cmake)
set(root ${protobuf_SOURCE_DIR}/third_party/utf8_range)
npuc_from_source(protobuf_lite NAMES protobuf::libprotobuf
  SOURCES ${libprotobuf_lite_srcs} ${root}/utf8_range.c
  INCLUDES ${protobuf_SOURCE_DIR}/src ${root} USES abseil)

set(root ${NPUC_SOURCES}/onnx)
set(protos onnx/onnx-ml.proto onnx/onnx-operators-ml.proto onnx/onnx-data.proto)
list(TRANSFORM protos REPLACE "(.*)[.]proto" "${CMAKE_CURRENT_BINARY_DIR}/\\1.pb.cc" OUTPUT_VARIABLE messages)
add_custom_command(OUTPUT ${messages} COMMAND ${PROTOC} --proto_path=${root} --cpp_out=lite:. ${protos})
file(GLOB_RECURSE sources ${root}/onnx/*.cc)
list(FILTER sources EXCLUDE REGEX "/test/|cpp2py")
npuc_from_source(onnx NAMES ONNX::onnx SOURCES ${sources} ${messages}
  INCLUDES ${root} ${CMAKE_CURRENT_BINARY_DIR} DEFINES ONNX_ML=1 ONNX_NAMESPACE=onnx ONNX_USE_LITE_PROTO
  APART "/old[.]cc|conver|/schema[.]cc|tensor_proto_util|pb[.]cc" USES protobuf_lite)
# The schemas are minutes of work for an optimizer, and run once.
target_compile_options(onnx PRIVATE -O0)

set(root ${NPUC_SOURCES}/highway)
npuc_from_source(highway NAMES hwy::hwy INCLUDES ${root} APART . DEFINES HWY_STATIC_DEFINE
  SOURCES ${root}/hwy/abort.cc ${root}/hwy/aligned_allocator.cc ${root}/hwy/targets.cc)

set(root ${NPUC_SOURCES}/pcre2/src)
set(headers ${CMAKE_CURRENT_BINARY_DIR}/pcre2)
configure_file(${root}/config.h.generic ${headers}/private/config.h COPYONLY)
configure_file(${root}/pcre2.h.generic ${headers}/pcre2.h COPYONLY)
configure_file(${root}/pcre2_chartables.c.dist ${headers}/pcre2_chartables.c COPYONLY)
file(GLOB sources ${root}/pcre2_*.c)
list(FILTER sources EXCLUDE REGEX "test|fuzz|dftables|printint|ucptables|jit_(match|misc)|dfa_match|convert|serialize")
npuc_from_source(pcre2 NAMES PCRE2::8BIT SOURCES ${sources} ${headers}/pcre2_chartables.c APART .
  INCLUDES ${headers} DEFINES PCRE2_STATIC)
target_include_directories(pcre2 PRIVATE ${root} ${headers}/private)
target_compile_definitions(pcre2 PRIVATE HAVE_CONFIG_H SUPPORT_UNICODE PCRE2_CODE_UNIT_WIDTH=8)

set(root ${NPUC_SOURCES}/yaml-cpp)
file(GLOB sources ${root}/src/*.cpp)
npuc_from_source(yaml NAMES yaml-cpp::yaml-cpp SOURCES ${sources} INCLUDES ${root}/include
  DEFINES YAML_CPP_STATIC_DEFINE)

set(root ${NPUC_SOURCES}/pugixml/src)
npuc_from_source(pugi NAMES pugixml::pugixml SOURCES ${root}/pugixml.cpp INCLUDES ${root})

set(root ${NPUC_SOURCES}/utf8proc)
npuc_from_source(utf8 NAMES utf8proc::utf8proc SOURCES ${root}/utf8proc.c INCLUDES ${root}
  DEFINES UTF8PROC_STATIC)

# Debian 13's mimalloc is an alpha that crashes on Windows. Debian 12's has another name for an option.
set(root ${NPUC_SOURCES}/mimalloc)
npuc_from_source(mimalloc SOURCES ${root}/src/static.c INCLUDES ${root}/include DEFINES MI_STATIC_LIB mi_option_purge_delay=mi_option_decommit_delay
  USES $<$<BOOL:${WIN32}>:psapi> $<$<BOOL:${WIN32}>:bcrypt>)

set(root ${NPUC_SOURCES}/catch2)
npuc_from_source(catch NAMES Catch2::Catch2WithMain SOURCES ${root}/extras/catch_amalgamated.cpp
  INCLUDES ${CMAKE_CURRENT_BINARY_DIR}/catch)
target_compile_options(catch PRIVATE -O0)
foreach(name catch_test_macros generators/catch_generators matchers/catch_matchers_string)
  file(CONFIGURE OUTPUT catch/catch2/${name}.hpp CONTENT "#include \"@root@/extras/catch_amalgamated.hpp\"\n")
endforeach()

set(root ${NPUC_SOURCES}/zlib)
file(GLOB sources ${root}/*.c)
list(FILTER sources EXCLUDE REGEX "/gz[a-z]*[.]c")
npuc_from_source(zlib NAMES ZLIB::ZLIB SOURCES ${sources} INCLUDES ${root} APART .)
set(ZLIB_LIBRARY zlib)
set(ZLIB_INCLUDE_DIR ${root})

# These two probe the system in many ways, so their own projects build them.
set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
set(CMAKE_UNITY_BUILD OFF)
foreach(option BUILD_SHARED_LIBS BUILD_TOOLS BUILD_REGRESS BUILD_OSSFUZZ BUILD_EXAMPLES BUILD_DOC LIBZIP_DO_INSTALL
    ENABLE_COMMONCRYPTO ENABLE_GNUTLS ENABLE_MBEDTLS ENABLE_OPENSSL ENABLE_WINDOWS_CRYPTO ENABLE_BZIP2 ENABLE_LZMA ENABLE_ZSTD)
  set(${option} OFF)
endforeach()
add_subdirectory(${NPUC_SOURCES}/libzip libzip)

# Linux and macOS have a libcurl. On Windows, this one takes TLS and the certificates from the system.
set(CURL_INCLUDE_DIRS ${NPUC_SOURCES}/curl/include PARENT_SCOPE)
if(WIN32)
  foreach(option BUILD_SHARED_LIBS HTTP_ONLY CURL_USE_SCHANNEL CURL_DISABLE_INSTALL ENABLE_UNICODE CMAKE_UNITY_BUILD)
    set(${option} ON)
  endforeach()
  foreach(option BUILD_CURL_EXE BUILD_TESTING BUILD_LIBCURL_DOCS BUILD_MISC_DOCS ENABLE_CURL_MANUAL PICKY_COMPILER
      CURL_USE_PKGCONFIG CURL_USE_LIBPSL CURL_USE_LIBSSH2 CURL_ZLIB CURL_BROTLI CURL_ZSTD USE_NGHTTP2 USE_LIBIDN2)
    set(${option} OFF)
  endforeach()
  add_subdirectory(${NPUC_SOURCES}/curl curl)
  set_target_properties(libcurl_shared PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
endif()

# The include path and warnings of all our targets.
add_library(npuc_options INTERFACE)
target_include_directories(npuc_options INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(npuc_options SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/generated)
target_compile_options(npuc_options INTERFACE
  -fPIC -fno-semantic-interposition
  -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${NPUC_WERROR}>:-Werror>)

# Parsing Abseil and the standard library would otherwise take half of each file's time.
function(npuc_precompile_headers target)
  if(target STREQUAL "npuc_support")
    target_precompile_headers(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.h)
  else()
    target_precompile_headers(${target} REUSE_FROM npuc_support)
  endif()
endfunction()

# Makes the library npuc_<name> of all sources in and below the current folder.
function(npuc_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  add_library(npuc_${name} STATIC ${sources})
  target_link_libraries(npuc_${name} PUBLIC npuc_options ${ARGN})
  npuc_precompile_headers(npuc_${name})
endfunction()

# All generated headers, which the linter needs.
add_custom_target(npuc_generated)

# Compiles a .proto file, whose path is from the project's root, into the library npuc_<name>.
function(npuc_messages name proto)
  string(REGEX REPLACE "[.]proto$" ".pb" stem ${PROJECT_BINARY_DIR}/generated/${proto})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
  add_custom_command(
    OUTPUT ${stem}.cc ${stem}.h
    COMMAND protobuf::protoc --proto_path=${PROJECT_SOURCE_DIR}
            --cpp_out=${PROJECT_BINARY_DIR}/generated ${proto}
    DEPENDS ${PROJECT_SOURCE_DIR}/${proto})
  add_custom_target(npuc_${name}_messages DEPENDS ${stem}.h)
  add_dependencies(npuc_generated npuc_${name}_messages)
  add_dependencies(npuc_${name} npuc_${name}_messages)
  target_sources(npuc_${name} PRIVATE ${stem}.cc)
endfunction()

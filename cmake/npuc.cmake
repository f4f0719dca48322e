# The include path and warnings of all our targets. Abseil's status macros end in an `else`, and
# GCC takes the files of a united folder for headers.
add_library(npuc_options INTERFACE)
target_include_directories(npuc_options INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(npuc_options SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/generated)
target_compile_options(npuc_options INTERFACE
  "$<$<BOOL:${LINUX}>:-fPIC;-fno-semantic-interposition>"
  -Wall -Wextra -Wno-missing-field-initializers -Wno-dangling-else
  $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>
  $<$<BOOL:${NPUC_WERROR}>:-Werror>)
# Arm must give the bytes that x86 gives. Laptops have NEON, and npuc's kernels need vectors of a
# fixed size.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64|ARM64")
  target_compile_options(npuc_options INTERFACE -ffp-contract=off -fsigned-char)
  target_compile_definitions(npuc_options INTERFACE HWY_COMPILE_ONLY_STATIC)
endif()
set(NPUC_LIBRARY_PREFIX lib)
if(WIN32)
  set(NPUC_LIBRARY_PREFIX "")
  target_compile_definitions(npuc_options INTERFACE NOMINMAX WIN32_LEAN_AND_MEAN _USE_MATH_DEFINES)
  # With bfloat16 as a type of the compiler's, Highway's headers need a function that Zig's library
  # lacks.
  target_compile_definitions(npuc_options INTERFACE HWY_SSE2_HAVE_SCALAR_BF16_TYPE=0)
  # A program gets UTF-8 for its code page, and the stack that it has on other systems.
  set(is_program $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
  target_sources(npuc_options INTERFACE $<${is_program}:${PROJECT_SOURCE_DIR}/support/os/program.rc>)
  if(MINGW)
    target_link_options(npuc_options INTERFACE $<${is_program}:LINKER:--stack,8388608>)
  else()
    target_link_options(npuc_options INTERFACE $<${is_program}:LINKER:/STACK:8388608,/MANIFEST:NO>)
  endif()
endif()

# Parsing Abseil and the standard library would otherwise take half of each file's time.
function(npuc_precompile_headers target)
  if(target STREQUAL "npuc_support")
    target_precompile_headers(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.h)
  else()
    target_precompile_headers(${target} REUSE_FROM npuc_support)
  endif()
endfunction()

# With NPUC_UNITY, each folder of `target` is one translation unit, since most of a small file's
# time goes to templates that its neighbours have too. File-local names must then differ within a
# folder, except for a pass's kPass.
function(npuc_unite_folders target)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "[.]cc$")
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    # Highway includes such a file again for each instruction set.
    file(STRINGS ${source} repeats REGEX "hwy/foreach_target.h")
    if(NOT repeats)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${NPUC_UNITY} UNITY_BUILD_MODE GROUP UNITY_BUILD_UNIQUE_ID kPass)
endfunction()

# Makes building `target` check that the .cc and .h files beside `sources` include only from the
# current folder and from the libraries that were made before. Targets may not use each other.
function(npuc_check_includes target sources)
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY ${PROJECT_SOURCE_DIR}
    OUTPUT_VARIABLE folder)
  get_property(allowed GLOBAL PROPERTY NPUC_FOLDERS)
  list(APPEND allowed ${folder})
  if(NOT folder MATCHES "^targets/")
    set_property(GLOBAL PROPERTY NPUC_FOLDERS ${allowed})
  endif()
  set(stamp ${CMAKE_CURRENT_BINARY_DIR}/${target}.includes)
  add_custom_command(OUTPUT ${stamp} DEPENDS ${sources} VERBATIM
    COMMENT "Checking the includes of ${folder}/"
    COMMAND ${CMAKE_COMMAND} -Droot=${PROJECT_SOURCE_DIR} "-Dallowed=${allowed}" "-Dfiles=${sources}"
            -P ${PROJECT_SOURCE_DIR}/cmake/check_includes.cmake
    COMMAND ${CMAKE_COMMAND} -E touch ${stamp})
  target_sources(${target} PRIVATE ${stamp})
endfunction()

# A file whose name ends in _windows, _posix, _linux or _macos is built only for that system.
function(npuc_keep_own_system list)
  if(WIN32)
    set(others posix|linux|macos)
  elseif(APPLE)
    set(others windows|linux)
  else()
    set(others windows|macos)
  endif()
  list(FILTER ${list} EXCLUDE REGEX "_(${others})[.](cc|h)$")
  set(${list} ${${list}} PARENT_SCOPE)
endfunction()

# Makes the library npuc_<name> of the sources in and below the current folder, except for those
# in a subfolder that has a CMakeLists.txt of its own.
function(npuc_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc *.h)
  npuc_keep_own_system(sources)
  file(GLOB projects */CMakeLists.txt)
  foreach(project ${projects})
    cmake_path(GET project PARENT_PATH subfolder)
    file(GLOB_RECURSE theirs ${subfolder}/*)
    list(REMOVE_ITEM sources ${theirs})
  endforeach()
  add_library(npuc_${name} STATIC ${sources})
  target_link_libraries(npuc_${name} PUBLIC npuc_options ${ARGN})
  npuc_precompile_headers(npuc_${name})
  npuc_unite_folders(npuc_${name})
  npuc_check_includes(npuc_${name} "${sources}")
endfunction()

# Passes, dialects and strategies register themselves, so nothing refers to their object files. A
# program links npuc_registered to get those of each library that is named here.
add_library(npuc_registered INTERFACE)
function(npuc_registers name)
  target_link_libraries(npuc_registered INTERFACE npuc_${name})
  target_sources(npuc_registered INTERFACE $<TARGET_OBJECTS:npuc_${name}>)
endfunction()

# Makes strategies.inc, a list of names and texts, of the current folder's strategies/*.yaml.
function(npuc_embed_strategies)
  file(GLOB strategies CONFIGURE_DEPENDS strategies/*.yaml)
  set(embedded "")
  foreach(strategy ${strategies})
    cmake_path(GET strategy STEM name)
    file(READ ${strategy} text)
    string(APPEND embedded "{\"${name}\", R\"yaml(${text})yaml\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${strategy})
  endforeach()
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY ${PROJECT_SOURCE_DIR}
    OUTPUT_VARIABLE folder)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${folder}/strategies.inc
    CONTENT "@embedded@" @ONLY)
endfunction()

# Makes NAME.inc, a string literal, of a file such as NAME.txt.
function(npuc_embed_text path)
  file(READ ${path} text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  cmake_path(GET path STEM name)
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY ${PROJECT_SOURCE_DIR}
    OUTPUT_VARIABLE folder)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${folder}/${name}.inc
    CONTENT "R\"text(@text@)text\"" @ONLY)
endfunction()

# A fused multiply-add rounds otherwise, and only some vector targets have it. A precompiled header
# would bring its own options back.
function(npuc_round_exactly)
  set_source_files_properties(${ARGN} PROPERTIES
    COMPILE_OPTIONS -ffp-contract=off SKIP_PRECOMPILE_HEADERS ON)
endfunction()

# The files that a program needs beside it when it runs, such as an operator library.
add_custom_target(npuc_companions)

# All generated headers, which the linter needs.
add_custom_target(npuc_generated)

# Compiles a .proto file, whose path is from the project's root, into the library npuc_<name>.
function(npuc_messages name proto)
  string(REGEX REPLACE "[.]proto$" ".pb" stem ${PROJECT_BINARY_DIR}/generated/${proto})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
  add_custom_command(
    OUTPUT ${stem}.cc ${stem}.h
    COMMAND ${PROTOC} --proto_path=${PROJECT_SOURCE_DIR}
            --cpp_out=${PROJECT_BINARY_DIR}/generated ${proto}
    DEPENDS ${PROJECT_SOURCE_DIR}/${proto})
  add_custom_target(npuc_${name}_messages DEPENDS ${stem}.h)
  add_dependencies(npuc_generated npuc_${name}_messages)
  add_dependencies(npuc_${name} npuc_${name}_messages)
  target_sources(npuc_${name} PRIVATE ${stem}.cc)
endfunction()

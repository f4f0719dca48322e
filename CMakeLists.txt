cmake_minimum_required(VERSION 3.25)
project(npuc VERSION 0.3.0 LANGUAGES CXX)

option(NPUC_BUILD_TESTS "Build the unit tests" ${PROJECT_IS_TOP_LEVEL})
option(NPUC_WERROR "Treat warnings as errors" OFF)
option(NPUC_UNITY "Compile each folder as one translation unit" ON)
set(NPUC_SOURCES "" CACHE PATH "Build the libraries from this folder of scripts/fetch_sources.py")
set(NPUC_RUNTIMES "" CACHE PATH "A folder into which pip has put scripts/runtime-requirements.txt")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Without this, a library's include check, and so its compilation, waits for the libraries it uses.
set(CMAKE_ADD_CUSTOM_COMMAND_DEPENDS_EXPLICIT_ONLY ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(cmake/libraries.cmake)
include(cmake/npuc.cmake)

# Each folder is one library, and may use only those before it. cmake/check_includes.cmake
# fails the build otherwise.
add_subdirectory(support)
add_subdirectory(ir)
add_subdirectory(weights)
add_subdirectory(frontends)
add_subdirectory(partitioner)
add_subdirectory(passes)
add_subdirectory(manifests)
add_subdirectory(exec)
add_subdirectory(calibrate)
add_subdirectory(validate)
add_subdirectory(targets)
add_subdirectory(api)
add_subdirectory(cli)
add_subdirectory(bench)

install(DIRECTORY schemas DESTINATION share/npuc)
install(PROGRAMS python/npuc/device_check.py DESTINATION share/npuc)
install(FILES examples/chat.py examples/coreml_chat.py examples/foundry_chat.py
  examples/openvino_chat.py examples/qnn_chat.py
  examples/github-workflow.yml DESTINATION share/npuc/examples)
install(FILES LICENSE DESTINATION share/licenses/npuc)

if(NPUC_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

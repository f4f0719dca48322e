file(GLOB fuzz_targets CONFIGURE_DEPENDS fuzz/targets.cc)
file(GLOB sources CONFIGURE_DEPENDS testing/*.cc */*_test.cc)
# A target's tests are built only with the target.
foreach(target ${NPUC_TARGETS})
  file(GLOB own CONFIGURE_DEPENDS targets/${target}/*_test.cc)
  list(APPEND sources ${own})
  file(GLOB own CONFIGURE_DEPENDS targets/${target}/fuzz.cc)
  list(APPEND fuzz_targets ${own})
endforeach()

# Fuzz targets register themselves, so a program takes their object files.
add_library(npuc_fuzz_targets OBJECT ${fuzz_targets})
target_link_libraries(npuc_fuzz_targets PUBLIC npuc_api PRIVATE npuc_onnxruntime)
target_compile_options(npuc_fuzz_targets PRIVATE -O0)
if(TARGET npuc_ops)
  set(folder ${PROJECT_SOURCE_DIR}/targets/ryzenai/op_library)
  file(GLOB reader ${folder}/weight_file.cc ${folder}/system_*.cc ${folder}/host.cc)
  npuc_keep_own_system(reader)
  target_sources(npuc_fuzz_targets PRIVATE ${reader})
endif()
add_executable(npuc_fuzz EXCLUDE_FROM_ALL fuzz/entry.cc)
target_link_libraries(npuc_fuzz PRIVATE npuc_fuzz_targets npuc_registered)
target_link_options(npuc_fuzz PRIVATE -fsanitize=fuzzer)

add_executable(npuc_mutate fuzz/mutate.cc fuzz/mutations.cc testing/leaks.cc)
target_link_libraries(npuc_mutate PRIVATE npuc_api npuc_registered ONNX::onnx protobuf::libprotobuf)
target_compile_options(npuc_mutate PRIVATE -O0)
add_dependencies(npuc_mutate npuc_companions)

add_executable(npuc_tests ${sources})
target_link_libraries(npuc_tests PRIVATE npuc_fuzz_targets npuc_registered
  Catch2::Catch2WithMain ONNX::onnx protobuf::libprotobuf hwy::hwy)
add_dependencies(npuc_tests npuc_companions)
npuc_unite_folders(npuc_tests)
# The code under test is optimized; the tests themselves only have to compile quickly.
target_compile_options(npuc_tests PRIVATE -O0)
target_precompile_headers(npuc_tests PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.h
  <catch2/catch_test_macros.hpp>)
target_compile_definitions(npuc_tests PRIVATE NPUC_TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
add_test(NAME unit COMMAND npuc_tests)

add_executable(npuc_resave tools/resave.cc)
target_link_libraries(npuc_resave PRIVATE npuc_weights)

add_executable(npuc_tokens tools/tokens.cc)
target_link_libraries(npuc_tokens PRIVATE npuc_exec)

find_package(Catch2 3 CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)

add_library(npuc_fuzz_targets STATIC fuzz/targets.cc ../runtime/ops/weight_file.cc
  ../runtime/ops/system.cc ../runtime/ops/host.cc)
target_link_libraries(npuc_fuzz_targets PUBLIC npuc_api PRIVATE npuc_onnxruntime)
target_compile_options(npuc_fuzz_targets PRIVATE -O0)
add_executable(npuc_fuzz EXCLUDE_FROM_ALL fuzz/entry.cc)
target_link_libraries(npuc_fuzz PRIVATE npuc_fuzz_targets npuc_all_passes)
target_link_options(npuc_fuzz PRIVATE -fsanitize=fuzzer)

file(GLOB sources CONFIGURE_DEPENDS testing/*.cc */*_test.cc)
add_executable(npuc_tests ${sources})
target_link_libraries(npuc_tests PRIVATE npuc_fuzz_targets npuc_all_passes
  Catch2::Catch2WithMain OpenSSL::Crypto ONNX::onnx protobuf::libprotobuf hwy::hwy)
# The code under test is optimized; the tests themselves only have to compile quickly.
target_compile_options(npuc_tests PRIVATE -O0)
set_source_files_properties(passes/golden_test.cc PROPERTIES
  COMPILE_DEFINITIONS NPUC_GOLDEN_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/passes/golden")
set_source_files_properties(fuzz/findings_test.cc PROPERTIES
  COMPILE_DEFINITIONS NPUC_FINDINGS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/findings")
add_test(NAME unit COMMAND npuc_tests)

add_executable(npuc_resave tools/resave.cc)
target_link_libraries(npuc_resave PRIVATE npuc_weights)

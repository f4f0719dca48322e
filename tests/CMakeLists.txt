find_package(Catch2 3 CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS testing/*.cc */*_test.cc)
add_executable(npuc_tests ${sources})
target_link_libraries(npuc_tests PRIVATE npuc_api npuc_all_passes
  Catch2::Catch2WithMain OpenSSL::Crypto ONNX::onnx protobuf::libprotobuf hwy::hwy)
# The code under test is optimized; the tests themselves only have to compile quickly.
target_compile_options(npuc_tests PRIVATE -O0)
set_source_files_properties(passes/golden_test.cc PROPERTIES
  COMPILE_DEFINITIONS NPUC_GOLDEN_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/passes/golden")
add_test(NAME unit COMMAND npuc_tests)

add_executable(npuc_resave tools/resave.cc)
target_link_libraries(npuc_resave PRIVATE npuc_weights)

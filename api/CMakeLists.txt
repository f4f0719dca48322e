npuc_library(api npuc_targets)

file(READ page.html page)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/api/page.inc
  CONTENT "R\"page(@page@)page\"" @ONLY)

# The C++ library is for Linux alone: other systems' compilers share no ABI with the packages'.
if(NOT LINUX OR CMAKE_CROSSCOMPILING)
  return()
endif()

# The installed library exports just what public/include declares.
add_library(npuc_shared SHARED $<TARGET_OBJECTS:npuc_api>)
target_link_libraries(npuc_shared PRIVATE npuc_api npuc_registered)
target_link_options(npuc_shared PRIVATE
  LINKER:--no-undefined,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/public/exports.map)
set_target_properties(npuc_shared PROPERTIES OUTPUT_NAME npuc)
add_dependencies(npuc_shared npuc_companions)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(npucConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS npuc_shared LIBRARY DESTINATION lib)
install(DIRECTORY public/include/ DESTINATION include)
install(FILES public/npucConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/npucConfigVersion.cmake
  DESTINATION lib/cmake/npuc)

# Only so that the linter knows how to read the example.
add_library(npuc_example OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/own-pass/main.cc)
target_include_directories(npuc_example PRIVATE public/include)

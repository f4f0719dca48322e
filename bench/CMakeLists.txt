add_executable(npuc_measure EXCLUDE_FROM_ALL measure.cc)

add_executable(npuc_caller EXCLUDE_FROM_ALL caller.cc)
target_link_libraries(npuc_caller PRIVATE npuc_shared)
target_include_directories(npuc_caller PRIVATE ${PROJECT_SOURCE_DIR}/api/public/include)
target_link_options(npuc_caller PRIVATE LINKER:--allow-shlib-undefined)

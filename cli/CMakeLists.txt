file(GLOB sources CONFIGURE_DEPENDS *.cc *.h)
add_executable(npuc ${sources})
target_link_libraries(npuc PRIVATE npuc_api npuc_registered CLI11::CLI11 mimalloc)
add_dependencies(npuc npuc_companions)
npuc_check_includes(npuc "${sources}")
npuc_precompile_headers(npuc)
npuc_unite_folders(npuc)
set_source_files_properties(main.cc PROPERTIES
  COMPILE_DEFINITIONS NPUC_VERSION="${PROJECT_VERSION}")
# CLI11 is slow to optimize, and runs once.
set_source_files_properties(arguments.cc PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
install(TARGETS npuc)

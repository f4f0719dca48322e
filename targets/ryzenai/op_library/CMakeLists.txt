# This library is copied into bundles and loaded into other people's processes, so it needs nothing
# but the C library, and exports one function.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
npuc_keep_own_system(sources)
add_library(npuc_ops MODULE ${sources})
target_link_libraries(npuc_ops PRIVATE npuc_options npuc_onnxruntime nlohmann_json::nlohmann_json
  ${CMAKE_DL_LIBS})
target_include_directories(npuc_ops SYSTEM PRIVATE
  $<TARGET_PROPERTY:hwy::hwy,INTERFACE_INCLUDE_DIRECTORIES>)
set_target_properties(npuc_ops PROPERTIES CXX_VISIBILITY_PRESET hidden SKIP_BUILD_RPATH ON
  SUFFIX ${CMAKE_SHARED_LIBRARY_SUFFIX} PREFIX "${NPUC_LIBRARY_PREFIX}")
install(TARGETS npuc_ops LIBRARY DESTINATION lib)
if(NOT LINUX)
  return()
endif()

target_link_options(npuc_ops PRIVATE
  LINKER:-z,nodelete,--gc-sections,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# Under a sanitizer, the library takes the sanitizer's runtime and allocator from the program.
if(NOT "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}" MATCHES "-fsanitize=")
  target_link_options(npuc_ops PRIVATE -static-libstdc++ -static-libgcc $<$<CONFIG:Release>:-s>
    LINKER:--no-undefined)
endif()
# The conda compiler adds its own folder as a search path, which a bundle must not carry along.
file(GENERATE OUTPUT remove_rpath.cmake CONTENT "file(RPATH_REMOVE FILE \"\${library}\")\n")
add_custom_command(TARGET npuc_ops POST_BUILD
  COMMAND ${CMAKE_COMMAND} -Dlibrary=$<TARGET_FILE:npuc_ops> -P remove_rpath.cmake)

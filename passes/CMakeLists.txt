npuc_library(passes npuc_partitioner PRIVATE yaml-cpp::yaml-cpp)

# Passes register themselves, so nothing refers to their object files.
add_library(npuc_all_passes INTERFACE)
target_link_libraries(npuc_all_passes INTERFACE npuc_passes)
target_sources(npuc_all_passes INTERFACE $<TARGET_OBJECTS:npuc_passes>)

file(GLOB strategies CONFIGURE_DEPENDS strategies/*.yaml)
set(embedded "")
foreach(strategy ${strategies})
  cmake_path(GET strategy STEM name)
  file(READ ${strategy} text)
  string(APPEND embedded "{\"${name}\", R\"yaml(${text})yaml\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${strategy})
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/passes/strategies.inc
  CONTENT "@embedded@" @ONLY)

npuc_library(targets npuc_calibrate npuc_validate)

# Each line of the registry names a folder, whose CMakeLists.txt makes npuc_target_<folder>.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS registry.def)
file(STRINGS registry.def folders REGEX "^NPUC_TARGET")
list(TRANSFORM folders REPLACE "^NPUC_TARGET\\(([a-z0-9_]+),.*" "\\1")
set(NPUC_TARGETS ${folders} PARENT_SCOPE)
foreach(folder ${folders})
  add_subdirectory(${folder})
  npuc_registers(target_${folder})
endforeach()

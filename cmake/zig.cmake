# A toolchain file for building on one system for another. NPUC_ZIG is the program `zig`, and
# NPUC_ZIG_TARGET its name of the other system, such as x86_64-windows-gnu.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES NPUC_ZIG NPUC_ZIG_TARGET)
string(REGEX MATCH "^[^-]+" CMAKE_SYSTEM_PROCESSOR ${NPUC_ZIG_TARGET})
if(NPUC_ZIG_TARGET MATCHES "windows")
  set(CMAKE_SYSTEM_NAME Windows)
  set(CMAKE_RC_COMPILER ${NPUC_ZIG})
  set(CMAKE_RC_COMPILE_OBJECT "<CMAKE_RC_COMPILER> rc /:output-format coff /:target ${CMAKE_SYSTEM_PROCESSOR} /fo <OBJECT> -- <SOURCE>")
elseif(NPUC_ZIG_TARGET MATCHES "macos")
  set(CMAKE_SYSTEM_NAME Darwin)
  # CMake insists on this tool, which a build with no run-time paths never calls.
  set(CMAKE_INSTALL_NAME_TOOL /bin/true CACHE FILEPATH "Unused")
else()
  set(CMAKE_SYSTEM_NAME Linux)
endif()

set(CMAKE_C_COMPILER ${NPUC_ZIG} cc -target ${NPUC_ZIG_TARGET})
set(CMAKE_CXX_COMPILER ${NPUC_ZIG} c++ -target ${NPUC_ZIG_TARGET})
set(CMAKE_AR ${NPUC_ZIG} CACHE FILEPATH "The archiver")
set(CMAKE_USER_MAKE_RULES_OVERRIDE ${CMAKE_CURRENT_LIST_DIR}/zig_rules.cmake)
# Zig builds the C and C++ libraries anew for each set of options that a link has.
foreach(language C CXX)
  set(CMAKE_${language}_FLAGS_INIT "-O2 -g0 -fno-sanitize=undefined")
endforeach()
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
set(CMAKE_SKIP_RPATH ON)

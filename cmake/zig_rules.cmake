# What zig.cmake must set after CMake's own rules for the platform.
foreach(language C CXX)
  set(CMAKE_${language}_FLAGS_RELEASE_INIT -DNDEBUG)
  set(CMAKE_${language}_ARCHIVE_CREATE "<CMAKE_AR> ar qcs <TARGET> <OBJECTS>")
  set(CMAKE_${language}_ARCHIVE_APPEND "<CMAKE_AR> ar qs <TARGET> <OBJECTS>")
  set(CMAKE_${language}_ARCHIVE_FINISH "")
  set(CMAKE_SHARED_MODULE_CREATE_${language}_FLAGS -shared)
endforeach()

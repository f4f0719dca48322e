get_filename_component(_npuc_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
if(NOT TARGET npuc::npuc)
  add_library(npuc::npuc SHARED IMPORTED)
  # The library's own dependencies lie beside it, and may be newer than the linker's.
  set_target_properties(npuc::npuc PROPERTIES
    IMPORTED_LOCATION "${_npuc_prefix}/lib/libnpuc.so"
    INTERFACE_INCLUDE_DIRECTORIES "${_npuc_prefix}/include"
    INTERFACE_COMPILE_FEATURES cxx_std_17
    INTERFACE_LINK_OPTIONS "LINKER:--allow-shlib-undefined")
endif()
unset(_npuc_prefix)

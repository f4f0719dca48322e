# Fails if a file includes a header of this project from a folder that it may not use.
#
#   cmake -Droot=DIR -Dallowed=FOLDER;... -Dfiles=FILE;... -P check_includes.cmake
#
# A folder stands for all that is below it, except that "targets" leaves out the targets' own.
cmake_minimum_required(VERSION 3.25)

foreach(file IN LISTS files)
  file(STRINGS ${file} includes REGEX "^#include \"[^\"]+/")
  foreach(line IN LISTS includes)
    string(REGEX MATCH "\"(targets/[^/\"]+|[^/\"]+)/" ignored "${line}")
    if(NOT CMAKE_MATCH_1 IN_LIST allowed AND IS_DIRECTORY ${root}/${CMAKE_MATCH_1})
      cmake_path(RELATIVE_PATH file BASE_DIRECTORY ${root} OUTPUT_VARIABLE name)
      message(SEND_ERROR "${name} may not use ${CMAKE_MATCH_1}/: ${line}")
    endif()
  endforeach()
endforeach()

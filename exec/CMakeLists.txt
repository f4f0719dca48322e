npuc_library(exec npuc_frontends npuc_passes PRIVATE npuc_onnxruntime hwy::hwy)

# Puts a wheel's library into npuc's own lib/, from where it is loaded on first use.
function(npuc_ship_library variable stem)
  set(name ${NPUC_LIBRARY_PREFIX}${stem}${CMAKE_SHARED_LIBRARY_SUFFIX})
  find_file(${variable} NAMES ${ARGN} ${name} NO_DEFAULT_PATH PATHS ${NPUC_RUNTIMES} ${CMAKE_PREFIX_PATH}
    PATH_SUFFIXES onnxruntime/capi onnxruntime_genai lib/wheels/onnxruntime/capi lib/wheels/onnxruntime_genai)
  if(NOT ${variable})
    message(WARNING "Without ${variable}, npuc can only compile. See docs/1-tutorial/2-install.md.")
    return()
  endif()
  file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  file(CREATE_LINK ${${variable}} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${name} SYMBOLIC COPY_ON_ERROR)
  install(FILES ${${variable}} DESTINATION lib RENAME ${name})
  string(REGEX REPLACE "(/capi)?/[^/]*$" "" folder ${${variable}})
  install(FILES ${folder}/LICENSE ${folder}/ThirdPartyNotices.txt
    DESTINATION share/licenses/${stem} OPTIONAL)
endfunction()

npuc_ship_library(ONNXRUNTIME_LIBRARY onnxruntime libonnxruntime.so.1.32.0 libonnxruntime.1.32.0.dylib)
npuc_ship_library(ONNXRUNTIME_GENAI_LIBRARY onnxruntime-genai)

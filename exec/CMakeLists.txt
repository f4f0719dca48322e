npuc_library(exec npuc_frontends npuc_passes PRIVATE npuc_onnxruntime hwy::hwy)

# Puts a wheel's library into npuc's own lib/, from where it is loaded on first use.
function(npuc_ship_library variable name package)
  if(NOT ${variable})
    message(WARNING "Without ${variable}, npuc can only compile. See docs/1-tutorial/2-install.md.")
    return()
  endif()
  file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  file(CREATE_LINK ${${variable}} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${name} SYMBOLIC)
  install(FILES ${${variable}} DESTINATION lib RENAME ${name})
  string(REGEX REPLACE "(/capi)?/[^/]*$" "" folder ${${variable}})
  install(FILES ${folder}/LICENSE ${folder}/ThirdPartyNotices.txt
    DESTINATION share/licenses/${package} OPTIONAL)
endfunction()

find_library(ONNXRUNTIME_LIBRARY libonnxruntime.so.1.32.0 PATH_SUFFIXES wheels/onnxruntime/capi)
find_library(ONNXRUNTIME_GENAI_LIBRARY onnxruntime-genai PATH_SUFFIXES wheels/onnxruntime_genai)
npuc_ship_library(ONNXRUNTIME_LIBRARY libonnxruntime.so.1 onnxruntime)
npuc_ship_library(ONNXRUNTIME_GENAI_LIBRARY libonnxruntime-genai.so onnxruntime-genai)

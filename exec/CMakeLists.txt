npuc_library(exec npuc_frontends npuc_passes PRIVATE npuc_onnxruntime)

# The tokenizer is loaded from npuc's own lib/ when a text is read. Everything else works without it.
find_library(ONNXRUNTIME_GENAI_LIBRARY onnxruntime-genai PATH_SUFFIXES genai/onnxruntime_genai)
if(ONNXRUNTIME_GENAI_LIBRARY)
  file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  file(CREATE_LINK ${ONNXRUNTIME_GENAI_LIBRARY}
    ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libonnxruntime-genai.so SYMBOLIC)
  cmake_path(GET ONNXRUNTIME_GENAI_LIBRARY PARENT_PATH package)
  install(FILES ${ONNXRUNTIME_GENAI_LIBRARY} DESTINATION lib)
  install(FILES ${package}/LICENSE ${package}/ThirdPartyNotices.txt
    DESTINATION share/licenses/onnxruntime-genai OPTIONAL)
else()
  message(WARNING "Without libonnxruntime-genai.so, npuc cannot read a text. See docs/1-tutorial/2-install.md.")
endif()

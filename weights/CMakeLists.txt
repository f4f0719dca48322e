npuc_library(weights npuc_ir PRIVATE hwy::hwy ${XXHASH_LIBRARY})
# A fused multiply-add rounds otherwise, and only some vector targets have it. A precompiled header
# would bring its own options back.
set_source_files_properties(quantize_blocks.cc rotary_table.cc ggml_blocks.cc kmeans.cc
  PROPERTIES
  COMPILE_OPTIONS -ffp-contract=off SKIP_PRECOMPILE_HEADERS ON)

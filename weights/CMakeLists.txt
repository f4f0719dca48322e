npuc_library(weights npuc_ir PRIVATE hwy::hwy ${XXHASH_LIBRARY})
npuc_round_exactly(quantize_blocks.cc rotary_table.cc ggml_blocks.cc)

npuc_library(weights npuc_ir PRIVATE hwy::hwy ${XXHASH_LIBRARY})
npuc_round_exactly(quantize/channel_scale.cc quantize/quantize_blocks.cc views/rotary_table.cc formats/ggml_blocks.cc)

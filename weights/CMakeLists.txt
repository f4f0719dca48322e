npuc_library(weights npuc_ir PRIVATE hwy::hwy ${XXHASH_LIBRARY})
# A fused multiply-add rounds otherwise, and only some vector targets have it.
target_compile_options(npuc_weights PRIVATE -ffp-contract=off)

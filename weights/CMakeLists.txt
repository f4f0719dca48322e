npuc_library(weights npuc_ir PRIVATE hwy::hwy ${XXHASH_LIBRARY})

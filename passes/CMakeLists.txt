npuc_library(passes npuc_partitioner)
npuc_registers(passes)
npuc_embed_strategies()

npuc_embed_text(text/own_text.txt)
npuc_library(calibrate npuc_exec npuc_frontends PRIVATE hwy::hwy)

npuc_library(frontends npuc_weights)

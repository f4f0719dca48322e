npuc_library(validate npuc_exec npuc_manifests PRIVATE hwy::hwy)

npuc_library(api npuc_runtime)

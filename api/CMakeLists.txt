npuc_library(api npuc_backends)

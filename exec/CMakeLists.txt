npuc_library(exec npuc_passes PRIVATE npuc_onnxruntime)

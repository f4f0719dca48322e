npuc_library(target_qnn npuc_targets)

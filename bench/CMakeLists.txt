add_executable(npuc_measure EXCLUDE_FROM_ALL measure.cc)

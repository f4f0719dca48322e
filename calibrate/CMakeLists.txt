# Only OpenBLAS's header is needed to build: the library is loaded when a model is calibrated.
find_path(CBLAS_INCLUDE_DIR cblas.h REQUIRED PATH_SUFFIXES openblas)

npuc_library(calibrate npuc_exec npuc_frontends PRIVATE hwy::hwy)
target_include_directories(npuc_calibrate SYSTEM PRIVATE ${CBLAS_INCLUDE_DIR})

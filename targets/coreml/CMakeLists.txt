npuc_library(target_coreml npuc_targets PRIVATE protobuf::libprotobuf hwy::hwy)
npuc_messages(target_coreml targets/coreml/mil/program.proto)
npuc_round_exactly(weights/kmeans.cc)

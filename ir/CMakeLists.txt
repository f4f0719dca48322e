npuc_library(ir npuc_support absl::flat_hash_map absl::flat_hash_set
  PRIVATE ONNX::onnx protobuf::libprotobuf)

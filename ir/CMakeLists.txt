npuc_library(ir npuc_support absl::flat_hash_map absl::flat_hash_set absl::node_hash_map
  PRIVATE ONNX::onnx protobuf::libprotobuf)

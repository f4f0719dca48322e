npuc_library(manifests npuc_frontends npuc_passes PRIVATE protobuf::libprotobuf libzip::zip)
npuc_messages(manifests manifests/weight_header.proto)

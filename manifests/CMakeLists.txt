npuc_library(manifests npuc_frontends npuc_passes PRIVATE protobuf::libprotobuf libzip::zip)

set(generated ${PROJECT_BINARY_DIR}/generated/manifests)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/weight_header.pb.cc ${generated}/weight_header.pb.h
  COMMAND protobuf::protoc --proto_path=${PROJECT_SOURCE_DIR}
          --cpp_out=${PROJECT_BINARY_DIR}/generated manifests/weight_header.proto
  DEPENDS weight_header.proto)
add_custom_target(npuc_generated DEPENDS ${generated}/weight_header.pb.h)
add_dependencies(npuc_manifests npuc_generated)
target_sources(npuc_manifests PRIVATE ${generated}/weight_header.pb.cc)

npuc_library(target_ryzenai npuc_targets PRIVATE protobuf::libprotobuf libzip::zip hwy::hwy)
npuc_messages(target_ryzenai targets/ryzenai/layout/weight_header.proto)
npuc_embed_strategies()

add_subdirectory(op_library)
add_dependencies(npuc_companions npuc_ops)

add_executable(npuc_packer_speed ${PROJECT_SOURCE_DIR}/bench/packer_speed.cc)
target_link_libraries(npuc_packer_speed PRIVATE npuc_registered)

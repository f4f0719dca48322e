npuc_embed_text(chat/jinja/helper_macros.jinja)
npuc_library(frontends npuc_weights PRIVATE absl::time PCRE2::8BIT protobuf::libprotobuf)
npuc_messages(frontends frontends/chat/sentencepiece.proto)

# For a Linux that has no certificates of its own.
if(LINUX)
  find_file(CA_CERTIFICATES NAMES cacert.pem ca-certificates.crt ca-bundle.crt
    PATH_SUFFIXES ssl PATHS /etc/ssl/certs REQUIRED)
  configure_file(${CA_CERTIFICATES} ${PROJECT_BINARY_DIR}/share/npuc/cacert.pem COPYONLY)
  install(FILES ${PROJECT_BINARY_DIR}/share/npuc/cacert.pem DESTINATION share/npuc)
endif()

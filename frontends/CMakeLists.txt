npuc_library(frontends npuc_weights PRIVATE protobuf::libprotobuf)
npuc_messages(frontends frontends/chat/sentencepiece.proto)

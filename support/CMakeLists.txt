npuc_library(support
  absl::statusor absl::strings absl::str_format nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE ${CMAKE_DL_LIBS})

#include "targets/ryzenai/op_library/runtime_options.h"

#include <nlohmann/json.hpp>

#include <fstream>

#include "targets/ryzenai/op_library/system.h"

namespace npuc::ops {

RuntimeOptions RuntimeOptions::Of(const NodeInfo& node) {
  using Json = nlohmann::json;
  const std::filesystem::path header =
      LibraryFolder() / Utf8Path(node.SessionConfig("external_data_file").value_or(""));
  std::ifstream file(header.parent_path() / "genai_config.json");
  const Json config = file ? Json::parse(file) : Json::object();
  const auto option = [&](const std::string& key, std::string value) {
    const Json::json_pointer session("/model/decoder/session_options");
    value = config.value(session / key, value);
    value = config.value(session / "provider_options" / 0 / "RyzenAI" / key, value);
    return node.SessionConfig(key.c_str()).value_or(value);
  };

  RuntimeOptions options;
  if (option("hybrid_opt_chunk_context", "0") == "1") {
    options.chunk_threshold = std::stoll(option("hybrid_opt_chunk_context_threshold", "2048"));
  }
  options.shares_cache_buffers =
      config.empty() ||
      config.value(Json::json_pointer("/search/past_present_share_buffer"), false);
  return options;
}

}  // namespace npuc::ops

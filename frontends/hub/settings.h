// The environment variables of the hub's own client, huggingface_hub.
#pragma once

#include "support/http.h"

namespace npuc::hub {

struct Settings {
  static StatusOr<Settings> FromEnvironment();

  // With no slash at its end.
  std::string endpoint;
  fs::path cache;
  bool is_offline = false;
  bool makes_links = true;
  HttpSettings http;
};

}  // namespace npuc::hub

#include "ir/attributes.h"

#include <algorithm>

namespace npuc {

const Attribute* Attributes::Find(std::string_view name) const {
  const auto found = std::ranges::find(list_, name, &Attribute::name);
  return found == list_.end() ? nullptr : &*found;
}

int64_t Attributes::Int(std::string_view name, int64_t fallback) const {
  const auto* value = Get<int64_t>(name);
  return value ? *value : fallback;
}

float Attributes::Float(std::string_view name, float fallback) const {
  const auto* value = Get<float>(name);
  return value ? *value : fallback;
}

std::string_view Attributes::String(std::string_view name, std::string_view fallback) const {
  const auto* value = Get<std::string>(name);
  return value ? *value : fallback;
}

void Attributes::Set(Attribute attribute) {
  const auto found = std::ranges::find(list_, attribute.name, &Attribute::name);
  if (found == list_.end()) {
    list_.push_back(std::move(attribute));
  } else {
    *found = std::move(attribute);
  }
}

bool Attributes::Remove(std::string_view name) {
  return std::erase_if(list_, [&](const Attribute& a) { return a.name == name; }) > 0;
}

}  // namespace npuc

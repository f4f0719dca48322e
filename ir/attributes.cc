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
    // Lists are short and many, so spare room would cost more than growing them does.
    constexpr size_t kLongList = 64;
    if (list_.size() == list_.capacity() && list_.size() < kLongList)
      list_.reserve(list_.size() + 1 + list_.size() / 4);
    list_.push_back(std::move(attribute));
  } else {
    *found = std::move(attribute);
  }
}

bool Attributes::Remove(std::string_view name) {
  return std::erase_if(list_, [&](const Attribute& a) { return a.name == name; }) > 0;
}

}  // namespace npuc

#pragma once

#include <memory>
#include <string>

namespace npuc {

// A string that is nearly always empty, in a quarter of a string's space.
class RareText {
 public:
  RareText() = default;
  RareText(std::string text)  // NOLINT(google-explicit-constructor)
      : text_(text.empty() ? nullptr : std::make_unique<const std::string>(std::move(text))) {}
  RareText(const RareText& other) : text_(other.text_ ? RareText(other.str()).text_ : nullptr) {}
  RareText(RareText&&) = default;
  RareText& operator=(const RareText& other) { return *this = RareText(other); }
  RareText& operator=(RareText&&) = default;
  ~RareText() = default;

  bool empty() const { return !text_; }
  const std::string& str() const {
    static const std::string none;
    return text_ ? *text_ : none;
  }

 private:
  std::unique_ptr<const std::string> text_;
};

}  // namespace npuc

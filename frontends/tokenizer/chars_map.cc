// A node of the double array has a base, and its child for a byte is the unit at base ^ byte. The
// unit at the base itself holds the node's value.
#include "frontends/tokenizer/chars_map.h"

#include <cstring>

#include "support/bytes.h"
#include "support/utf8.h"

namespace npuc {
namespace {

constexpr uint32_t kIsValue = 1U << 31;
constexpr uint32_t kHasValue = 1U << 8;
constexpr uint32_t kBlockUnits = 256;

uint32_t LabelOf(uint32_t unit) { return unit & (kIsValue | 0xFF); }
// From a unit's own place to its node's base.
uint32_t OffsetOf(uint32_t unit) { return unit >> 10 << ((unit & 1U << 9) >> 6); }

// Gives each inner node a block of its own, which is small enough for a few thousand keys. No key
// may start another.
class CharsMapWriter {
 public:
  CharsMapWriter() { Link(0, 0, NewBlock()); }

  void Add(std::string_view key, std::string_view replacement) {
    uint32_t place = 0;
    for (size_t i = 0; i < key.size(); ++i) {
      const auto byte = static_cast<uint8_t>(key[i]);
      place ^= OffsetOf(units_[place]) ^ byte;
      if (i + 1 < key.size() && units_[place] == kIsValue) Link(place, byte, NewBlock());
    }
    if (next_value_ % kBlockUnits == 0) next_value_ = NewBlock();
    Link(place, static_cast<uint8_t>(key.back()) | kHasValue, next_value_);
    units_[next_value_++] |= replacements_.size();
    replacements_.append(replacement).push_back('\0');
  }

  std::string Finish() && {
    std::array size = {static_cast<uint32_t>(WritableBytes(units_).size())};
    return StrCat(AsText(WritableBytes(size)), AsText(WritableBytes(units_)), replacements_);
  }

 private:
  uint32_t NewBlock() {
    units_.resize(units_.size() + kBlockUnits, kIsValue);
    return units_.size() - kBlockUnits;
  }

  void Link(uint32_t place, uint32_t label, uint32_t base) {
    units_[place] = (place ^ base) << 10 | label;
  }

  std::vector<uint32_t> units_ = std::vector(kBlockUnits, kIsValue);
  uint32_t next_value_ = 0;
  std::string replacements_;
};

}  // namespace

StatusOr<CharsMap> CharsMap::Parse(std::string_view bytes) {
  uint32_t size = 0;
  if (bytes.size() > sizeof size) std::memcpy(&size, bytes.data(), sizeof size);
  if (size == 0 || size % sizeof size != 0 || !InBounds(sizeof size, size, bytes.size()) ||
      !IsUtf8(bytes.substr(sizeof size + size)))
    return BadInput("its table of characters is damaged");
  CharsMap map;
  map.units_.resize(size / sizeof size);
  std::memcpy(map.units_.data(), bytes.data() + sizeof size, size);
  map.replacements_ = bytes.substr(sizeof size + size);
  return map;
}

std::optional<std::string_view> CharsMap::Find(std::string_view text) const {
  uint32_t base = OffsetOf(units_[0]);
  for (const uint8_t byte : AsBytes(text)) {
    const uint32_t place = base ^ byte;
    if (byte == 0 || place >= units_.size() || LabelOf(units_[place]) != byte) break;
    base = place ^ OffsetOf(units_[place]);
    if ((units_[place] & kHasValue) == 0 || base >= units_.size()) continue;
    const uint32_t start = units_[base] & ~kIsValue;
    // In a damaged table, a replacement may start within a character.
    if (start < replacements_.size() && (replacements_[start] & 0xC0) != 0x80)
      return replacements_.c_str() + start;
  }
  return std::nullopt;
}

std::string CharsMap::Apply(std::string_view text) const {
  constexpr size_t kLongestWhole = 5;
  std::string result;
  while (!text.empty()) {
    std::string_view grapheme = FirstGrapheme(text);
    text.remove_prefix(grapheme.size());
    if (const auto whole = grapheme.size() <= kLongestWhole ? Find(grapheme) : std::nullopt) {
      result += *whole;
      continue;
    }
    while (!grapheme.empty()) {
      const std::string_view character = FirstCharacter(grapheme);
      grapheme.remove_prefix(character.size());
      result += Find(character).value_or(character);
    }
  }
  return result;
}

const std::string& LowercaseMap() {
  static const std::string map = [] {
    // Unicode's first two planes have all letters with a case.
    constexpr uint32_t kEnd = 0x20000;
    CharsMapWriter writer;
    for (uint32_t code = 1; code < kEnd; ++code) {
      const std::string upper = EncodeUtf8(code).value_or("");
      if (const std::string lower = Lowercase(upper); lower != upper) writer.Add(upper, lower);
    }
    return std::move(writer).Finish();
  }();
  return map;
}

bool IsLowercaseMap(std::string_view bytes) {
  // Latin, Greek, Cyrillic and Armenian have long had all their capitals.
  constexpr uint32_t kEnd = 0x590;
  const StatusOr<CharsMap> map = CharsMap::Parse(bytes);
  for (uint32_t code = 1; code < kEnd && map.ok(); ++code) {
    const std::string character = *EncodeUtf8(code);
    if (map->Apply(character) != Lowercase(character)) return false;
  }
  return map.ok();
}

}  // namespace npuc

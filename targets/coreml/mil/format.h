// The numbers and names that the reader and the writer of Core ML's files share.
#pragma once

#include <algorithm>

#include "ir/type.h"

namespace npuc::mil {

// iOS 18 and macOS 15.
inline constexpr int kSpecificationVersion = 9;
inline constexpr std::string_view kOpsetName = "CoreML8";
inline constexpr std::string_view kBlobFileName = "@model_path/weights/weight.bin";

// An element type has another number in each of three places. 0 where it cannot stand.
struct TypeCodes {
  DType dtype;
  int32_t in_program;
  int32_t in_blob;
  int32_t in_interface;
};

inline constexpr TypeCodes kTypeCodes[] = {
    {DType::kUnknown, 0, 0, 0},      {DType::kBool, 1, 0, 0},
    {DType::kString, 2, 0, 0},       {DType::kFloat16, 10, 1, 65552},
    {DType::kFloat32, 11, 0, 65568}, {DType::kInt32, 23, 0, 131104},
    {DType::kUint8, 31, 3, 0},       {DType::kUint4, 35, 11, 0},
    {DType::kUint6, 38, 13, 0},      {DType::kInt8, 21, 4, 0},
};

// The codes of the type with this key, or the codes of kUnknown if no type has it.
template <typename Key>
const TypeCodes& CodesWith(Key TypeCodes::* member, Key key) {
  const TypeCodes* found = std::ranges::find(kTypeCodes, key, member);
  return found == std::end(kTypeCodes) ? kTypeCodes[0] : *found;
}

inline const TypeCodes& CodesOf(DType dtype) { return CodesWith(&TypeCodes::dtype, dtype); }

}  // namespace npuc::mil

#include "frontends/checkpoint/safetensors.h"

#include <algorithm>
#include <utility>

#include "support/json.h"
#include "support/paths.h"

namespace npuc {
namespace {

// Room for over 50,000 tensors. The largest models have a few thousand in a shard.
constexpr uint64_t kLargestHeader = 8 * kMiB;

struct ElementType {
  std::string_view name;
  // A type that the IR lacks maps to a type of the same size.
  DType dtype;
};

constexpr ElementType kTypes[] = {
    {"F32", DType::kFloat32},   {"F16", DType::kFloat16},   {"BF16", DType::kBfloat16},
    {"F64", DType::kFloat64},   {"I64", DType::kInt64},     {"I32", DType::kInt32},
    {"U32", DType::kInt32},     {"I16", DType{5}},          {"U16", DType{4}},
    {"I8", DType::kInt8},       {"U8", DType::kUint8},      {"BOOL", DType::kBool},
    {"F8_E4M3", DType::kUint8}, {"F8_E5M2", DType::kUint8}, {"F8_E8M0", DType::kUint8},
};

// A JSON list of non-negative integers, or nullopt for anything else.
std::optional<Ints> Sizes(const Json* list) {
  const auto is_size = [](const Json& each) {
    return each.is_number_unsigned() && each.get<uint64_t>() <= INT64_MAX;
  };
  if (!list || !list->is_array() || !std::ranges::all_of(*list, is_size)) return std::nullopt;
  return list->get<Ints>();
}

StatusOr<StoredTensor> ReadEntry(const std::string& name, const Json& entry,
                                 const std::shared_ptr<const File>& file, uint64_t start) {
  const Json* type_name = FindMember(entry, {"dtype"});
  const std::optional<Ints> dims = Sizes(FindMember(entry, {"shape"}));
  const std::optional<Ints> range = Sizes(FindMember(entry, {"data_offsets"}));
  if (!type_name || !type_name->is_string() || !dims || !range || range->size() != 2) {
    return BadInput("it needs a dtype, a shape and two data_offsets, none of them negative");
  }
  const ElementType* type =
      std::ranges::find(kTypes, type_name->get<std::string>(), &ElementType::name);
  if (type == std::end(kTypes))
    return BadInput("its dtype ", type_name->get<std::string>(), " is unknown");
  const std::optional<uint64_t> size = Tensor::ByteSize(type->dtype, *dims);
  if (!size || !std::cmp_equal(*size, (*range)[1] - (*range)[0])) {
    return BadInput("it is ", type->name, ToString(*dims), ", which does not fit its data_offsets ",
                    ToString(*range));
  }
  ABSL_ASSIGN_OR_RETURN(const Tensor bytes, BytesOf(file, start, (*range)[0], *size));
  return StoredTensor{name, std::string(type->name), *dims, bytes.Viewed(type->dtype, *dims)};
}

// The file is a 64-bit length, a JSON header of that length, and then the data.
Status ReadShard(const std::shared_ptr<const File>& file, StoredTensors& tensors) {
  std::array<uint64_t, 1> length{};
  if (file->size() < sizeof(length))
    return BadInput("it has only ", file->size(), " bytes, so it is truncated");
  ABSL_RETURN_IF_ERROR(file->ReadAt(0, WritableBytes(length)));
  if (length[0] > std::min(kLargestHeader, file->size() - sizeof(length))) {
    return BadInput("its header claims ", length[0], " bytes, of ", file->size(),
                    " in all: it is truncated, or no safetensors file");
  }
  std::string text(length[0], ' ');
  ABSL_RETURN_IF_ERROR(file->ReadAt(sizeof(length), WritableBytes(text)));
  ABSL_ASSIGN_OR_RETURN(const Json header, Within(ParseJsonObject(text), "its header"));
  // Maps the end of each tensor's bytes to their start and the tensor's name, to find overlaps.
  std::map<int64_t, std::pair<int64_t, std::string>> ends;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") continue;
    ABSL_ASSIGN_OR_RETURN(StoredTensor tensor,
                          Within(ReadEntry(name, entry, file, sizeof(length) + length[0]),
                                 "the tensor '", name, "'"));
    if (const Ints range = entry["data_offsets"].get<Ints>(); range[0] < range[1]) {
      const auto next = ends.upper_bound(range[0]);
      if (next != ends.end() && next->second.first < range[1])
        return BadInput("the tensors '", next->second.second, "' and '", name, "' overlap");
      ends[range[1]] = {range[0], name};
    }
    ABSL_RETURN_IF_ERROR(tensors.Add(std::move(tensor)));
  }
  return OkStatus();
}

}  // namespace

std::optional<std::string> ShardIndexOf(const std::string& file) {
  if (file.empty()) return std::string(kShardIndexFile);
  return file.ends_with(".index.json") ? std::optional(file) : std::nullopt;
}

StatusOr<std::set<std::string>> ListShards(const fs::path& folder, std::string_view index_file) {
  ABSL_ASSIGN_OR_RETURN(const fs::path path, ResolveInside(folder, index_file));
  ABSL_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kLargestHeader));
  ABSL_ASSIGN_OR_RETURN(const Json index, Within(ParseJsonObject(text), PathText(path)));
  const Json* places = FindMember(index, {"weight_map"});
  if (!places || !places->is_object() || !std::ranges::all_of(*places, &Json::is_string)) {
    return BadInput(PathText(path), " has no weight_map from tensors to files");
  }
  return std::set<std::string>(places->begin(), places->end());
}

StatusOr<StoredTensors> ReadSafetensors(const fs::path& folder, const std::string& file) {
  std::set<std::string> shards = {file};
  if (const std::optional<std::string> index = ShardIndexOf(file)) {
    ABSL_ASSIGN_OR_RETURN(shards, ListShards(folder, *index));
  }
  StoredTensors tensors;
  for (const std::string& shard : shards) {
    ABSL_ASSIGN_OR_RETURN(const fs::path path, ResolveInside(folder, shard));
    ABSL_ASSIGN_OR_RETURN(const auto opened, OpenModelFile(path));
    ABSL_RETURN_IF_ERROR(Within(ReadShard(opened, tensors), PathText(path)));
  }
  return tensors;
}

}  // namespace npuc

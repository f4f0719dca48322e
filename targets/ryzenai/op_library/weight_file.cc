#include "targets/ryzenai/op_library/weight_file.h"

#include <mutex>

#include "targets/ryzenai/op_library/host.h"

namespace npuc::ops {
namespace {

namespace fs = std::filesystem;

// The fields of one protobuf message. The header needs only varints and byte strings, and a
// library that travels with a bundle cannot depend on libprotobuf.
class Message {
 public:
  explicit Message(Bytes bytes) {
    while (!bytes.empty()) {
      const uint64_t tag = TakeVarint(bytes);
      const uint64_t type = tag & 7;
      Require(type == 0 || type == 2, "the weight header is damaged");
      const uint64_t number = TakeVarint(bytes);
      const uint64_t size = type == 2 ? number : 0;
      Require(size <= bytes.size(), "the weight header is truncated");
      fields_.push_back({tag >> 3, number, bytes.first(size)});
      bytes = bytes.subspan(size);
    }
  }

  std::vector<Bytes> Repeated(uint64_t id) const {
    std::vector<Bytes> values;
    for (const Field& field : fields_) {
      if (field.id == id) values.push_back(field.bytes);
    }
    return values;
  }
  uint64_t Number(uint64_t id) const { return Last(id).number; }
  Message Child(uint64_t id) const { return Message(Last(id).bytes); }
  std::string Text(uint64_t id) const {
    const Bytes bytes = Last(id).bytes;
    return {bytes.begin(), bytes.end()};
  }

 private:
  struct Field {
    uint64_t id = 0;
    uint64_t number = 0;
    Bytes bytes;
  };

  static uint64_t TakeVarint(Bytes& bytes) {
    uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
      Require(!bytes.empty() && shift < 64, "the weight header is truncated");
      const uint8_t byte = bytes.front();
      bytes = bytes.subspan(1);
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
  }

  Field Last(uint64_t id) const {
    Field last;
    for (const Field& field : fields_) last = field.id == id ? field : last;
    return last;
  }

  std::vector<Field> fields_;
};

// The field numbers of targets/ryzenai/layout/weight_header.proto.
enum HeaderField : uint8_t { kOperators = 1, kOpMetadata, kLayers, kExternalData };
enum MapField : uint8_t { kKey = 1, kValue };
enum TensorField : uint8_t { kOffset = 1, kSize };
constexpr uint64_t kOperatorData = 2;
constexpr uint64_t kLayerOperators = 3;
constexpr uint64_t kFilename = 1;

}  // namespace

std::shared_ptr<const WeightFile> WeightFile::Open(const fs::path& header) {
  const fs::path path = LibraryFolder() / header;
  const MappedFile header_file(path);

  // A bundle that was rebuilt in place must not be served from the cache.
  static std::mutex mutex;
  static std::map<std::pair<fs::path, fs::file_time_type>, std::weak_ptr<const WeightFile>> open;
  const std::scoped_lock lock(mutex);
  std::erase_if(open, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<const WeightFile>& known = open[{path, fs::last_write_time(path)}];
  if (auto file = known.lock()) return file;

  const auto file = std::make_shared<WeightFile>();
  if (const fs::path name = Utf8Path(file->ParseHeader(header_file.bytes())); !name.empty()) {
    Require(name == name.filename(), "the weight header names a file outside its folder");
    file->data_ = std::make_unique<MappedFile>(path.parent_path() / name);
  }
  known = file;
  return file;
}

std::string WeightFile::ParseHeader(Bytes bytes) {
  const Message header(bytes);
  for (const Bytes entry_bytes : header.Repeated(kOperators)) {
    const Message entry(entry_bytes);
    std::vector<Range>& ranges = tensors_[entry.Text(kKey)];
    for (const Bytes tensor_bytes : entry.Child(kValue).Repeated(kOperatorData)) {
      const Message tensor(tensor_bytes);
      ranges.push_back({tensor.Number(kOffset), tensor.Number(kSize)});
    }
  }
  for (const Bytes entry : header.Repeated(kOpMetadata)) {
    op_types_.insert(Message(entry).Text(kKey));
  }
  Require(!header.Repeated(kLayers).empty(), "the weight header has no layers");
  last_operator_ = header.Child(kLayers).Text(kLayerOperators);
  return header.Child(kExternalData).Text(kFilename);
}

std::vector<Bytes> WeightFile::TensorsOf(const std::string& node,
                                         const std::string& op_type) const {
  Require(op_types_.contains(op_type), "the weight header has no op_metadata for " + op_type);
  Require(tensors_.contains(node), "the weight header has no entry for it");
  const Bytes data = data_ ? data_->bytes() : Bytes();
  std::vector<Bytes> tensors;
  for (const auto [offset, size] : tensors_.at(node)) {
    Require(offset <= data.size() && size <= data.size() - offset,
            "its weights lie beyond the end of the weight file");
    tensors.push_back(data.subspan(offset, size));
  }
  return tensors;
}

}  // namespace npuc::ops

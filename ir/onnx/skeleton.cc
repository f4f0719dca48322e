#include "ir/onnx/skeleton.h"

#include <algorithm>
#include <optional>

namespace npuc {
namespace {

constexpr uint64_t kLargestCopiedTensor = kKiB;
constexpr uint64_t kLargestSkeleton = 2047 * kMiB;
// An empty message takes 2 bytes here, and hundreds in memory.
constexpr uint64_t kMostNodes = 1'000'000;
constexpr uint64_t kMostFields = 20'000'000;
// A subgraph is three messages deep, and protobuf stops at 100.
constexpr int kDeepestMessage = 3 * 30 + 4;

enum class Message : uint8_t { kModel, kFunction, kGraph, kNode, kAttribute, kTensor };
enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

// The fields of onnx.proto that lead to tensors.
struct Edge {
  Message parent;
  uint64_t field;
  Message child;
};
constexpr Edge kEdges[] = {
    {Message::kModel, 7, Message::kGraph},       {Message::kModel, 25, Message::kFunction},
    {Message::kFunction, 7, Message::kNode},     {Message::kGraph, 1, Message::kNode},
    {Message::kGraph, 5, Message::kTensor},      {Message::kNode, 5, Message::kAttribute},
    {Message::kAttribute, 5, Message::kTensor},  {Message::kAttribute, 6, Message::kGraph},
    {Message::kAttribute, 10, Message::kTensor}, {Message::kAttribute, 11, Message::kGraph},
};
constexpr uint64_t kRawDataField = 9;
constexpr uint64_t kExternalDataField = 13;

std::optional<Message> ChildOf(Message parent, uint64_t field) {
  for (const Edge& edge : kEdges) {
    if (edge.parent == parent && edge.field == field) return edge.child;
  }
  return std::nullopt;
}

void AppendVarint(uint64_t value, std::string& out) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

std::string Delimited(uint64_t field, std::string_view content) {
  std::string out;
  AppendVarint(field << 3 | kDelimited, out);
  AppendVarint(content.size(), out);
  return out.append(content);
}

class Scanner {
 public:
  explicit Scanner(const File& file) : file_(file) {}

  StatusOr<Skeleton> Run() {
    ABSL_RETURN_IF_ERROR(Scan(Message::kModel, file_.size(), 0, skeleton_.model));
    return std::move(skeleton_);
  }

 private:
  Status Scan(Message message, uint64_t end, int depth, std::string& out) {
    if (depth > kDeepestMessage) return BadInput("its subgraphs are nested too deeply");
    while (position_ < end) {
      const uint64_t start = position_;
      ABSL_ASSIGN_OR_RETURN(const uint64_t tag, Varint(end));
      ABSL_ASSIGN_OR_RETURN(const uint64_t size, PayloadSize(tag, end));
      const uint64_t field = tag >> 3;
      if (size > end - position_) return Overrun(message, field, position_ + size);

      const bool is_large = size > kLargestCopiedTensor;
      const std::optional<Message> child = ChildOf(message, field);
      if (++fields_ > kMostFields) return BadInput("it has more than ", kMostFields, " fields");
      if (child == Message::kNode && ++nodes_ > kMostNodes)
        return BadInput("it has more than ", kMostNodes, " nodes");
      if (child && (tag & 7) == kDelimited && (is_large || child != Message::kTensor)) {
        std::string inner;
        ABSL_RETURN_IF_ERROR(Scan(*child, position_ + size, depth + 1, inner));
        out += Delimited(field, inner);
      } else if (is_large && message == Message::kTensor && field == kRawDataField) {
        out += Delimited(kExternalDataField, Delimited(1, Skeleton::kEmbeddedKey) +
                                                 Delimited(2, StrCat(skeleton_.embedded.size())));
        skeleton_.embedded.push_back({position_, size});
        position_ += size;
      } else {
        position_ += size;
        ABSL_RETURN_IF_ERROR(Copy(start, position_, out));
      }
    }
    return OkStatus();
  }

  // Consumes a varint field's payload, or the length prefix of any other field.
  StatusOr<uint64_t> PayloadSize(uint64_t tag, uint64_t end) {
    if (tag >> 3 == 0) return Malformed();
    switch (tag & 7) {
      case kVarint:
        ABSL_RETURN_IF_ERROR(Varint(end).status());
        return 0;
      case kFixed64:
        return 8;
      case kFixed32:
        return 4;
      case kDelimited:
        return Varint(end);
      default:
        return Malformed();
    }
  }

  StatusOr<uint64_t> Varint(uint64_t end) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && position_ < end; shift += 7) {
      ABSL_RETURN_IF_ERROR(MoveWindowOver(position_));
      const auto byte = static_cast<uint8_t>(window_[position_++ - window_start_]);
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    return Malformed();
  }

  Status Copy(uint64_t from, uint64_t to, std::string& out) {
    copied_ += to - from;
    if (copied_ > kLargestSkeleton) return BadInput("it has over 2 GiB beside its raw weights");
    while (from < to) {
      ABSL_RETURN_IF_ERROR(MoveWindowOver(from));
      const auto piece = std::string_view(window_).substr(from - window_start_, to - from);
      out += piece;
      from += piece.size();
    }
    return OkStatus();
  }

  Status MoveWindowOver(uint64_t offset) {
    if (offset >= window_start_ && offset - window_start_ < window_.size()) return OkStatus();
    window_start_ = offset;
    window_.resize(std::min(64 * kKiB, file_.size() - offset));
    return file_.ReadAt(offset, WritableBytes(window_));
  }

  Status Overrun(Message message, uint64_t field, uint64_t field_end) const {
    if (message != Message::kModel || !ChildOf(message, field)) return Malformed();
    return BadInput("it is truncated: it has ", file_.size(), " bytes, but its graph ends at byte ",
                    field_end, "; copy or download it again");
  }

  Status Malformed() const {
    return BadInput("it is not an ONNX model, or it is truncated or damaged (at byte ", position_,
                    " of ", file_.size(), ")");
  }

  const File& file_;
  Skeleton skeleton_;
  uint64_t position_ = 0;
  uint64_t copied_ = 0;
  uint64_t fields_ = 0;
  uint64_t nodes_ = 0;
  std::string window_;
  uint64_t window_start_ = 0;
};

}  // namespace

StatusOr<Skeleton> ReadSkeleton(const File& file) { return Scanner(file).Run(); }

}  // namespace npuc

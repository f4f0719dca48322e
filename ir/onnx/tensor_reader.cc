#include "ir/onnx/tensor_reader.h"

#include <absl/strings/numbers.h>

#include "support/paths.h"

namespace npuc {
namespace {

const std::string* ExternalEntry(const onnx::TensorProto& proto, std::string_view key) {
  for (const auto& entry : proto.external_data()) {
    if (entry.key() == key) return &entry.value();
  }
  return nullptr;
}

StatusOr<uint64_t> ExternalNumber(const onnx::TensorProto& proto, std::string_view key,
                                  uint64_t fallback) {
  const std::string* text = ExternalEntry(proto, key);
  uint64_t number = fallback;
  if (text && !absl::SimpleAtoi(*text, &number)) return BadInput("its ", key, " is '", *text, "'");
  return number;
}

}  // namespace

StatusOr<Tensor> TensorReader::Read(onnx::TensorProto& proto) {
  ABSL_ASSIGN_OR_RETURN(Tensor tensor, Within(Locate(proto), "tensor '", proto.name(), "'"));
  proto.clear_dims();
  proto.clear_data_type();
  proto.clear_raw_data();
  proto.clear_float_data();
  proto.clear_double_data();
  proto.clear_int32_data();
  proto.clear_int64_data();
  proto.clear_uint64_data();
  proto.clear_external_data();
  proto.clear_data_location();
  tensor.extras = proto.SerializeAsString();
  return tensor;
}

StatusOr<Tensor> TensorReader::Locate(const onnx::TensorProto& proto) {
  const DType dtype = DTypeFromOnnx(proto.data_type());
  if (dtype == DType::kUnknown) return BadInput("element type ", proto.data_type(), " is unknown");
  const Tensor::Dims dims(proto.dims().begin(), proto.dims().end());
  const std::optional<uint64_t> size = Tensor::ByteSize(dtype, dims);
  if (!size) return BadInput("its dimensions ", ToString(dims), " are negative or too large");
  const auto require_size = [&](uint64_t actual) {
    if (actual == *size) return OkStatus();
    return BadInput("it has ", actual, " bytes, but ", Name(dtype), ToString(dims), " needs ",
                    *size);
  };

  ABSL_ASSIGN_OR_RETURN(const uint64_t index,
                        ExternalNumber(proto, Skeleton::kEmbeddedKey, UINT64_MAX));
  if (index < embedded_.size()) {
    ABSL_RETURN_IF_ERROR(require_size(embedded_[index].size));
    return Tensor::FromFile(dtype, dims, model_file_, embedded_[index].offset);
  }
  if (proto.data_location() != onnx::TensorProto::EXTERNAL) {
    std::string bytes = InlineBytes(proto);
    ABSL_RETURN_IF_ERROR(require_size(bytes.size()));
    return Tensor::FromBytes(dtype, dims, std::move(bytes));
  }

  const std::string* location = ExternalEntry(proto, "location");
  if (!location) return BadInput("its data is external, but has no location");
  ABSL_ASSIGN_OR_RETURN(const uint64_t offset, ExternalNumber(proto, "offset", 0));
  ABSL_ASSIGN_OR_RETURN(const uint64_t length, ExternalNumber(proto, "length", *size));
  ABSL_RETURN_IF_ERROR(require_size(length));
  ABSL_ASSIGN_OR_RETURN(auto file, DataFile(*location));
  if (!InBounds(offset, length, file->size())) {
    return BadInput(PathText(file->path()), " is truncated: it has ", file->size(),
                    " bytes, but the tensor's ", length, " bytes at offset ", offset, " need ",
                    offset + length, "; copy or download it again");
  }
  return Tensor::FromFile(dtype, dims, std::move(file), offset);
}

StatusOr<std::shared_ptr<const File>> TensorReader::DataFile(const std::string& location) {
  std::shared_ptr<const File>& file = data_files_[location];
  if (!file) {
    ABSL_RETURN_IF_ERROR(visit_(location));
    ABSL_ASSIGN_OR_RETURN(const fs::path path,
                          ResolveInside(model_file_->path().parent_path(), location));
    ABSL_ASSIGN_OR_RETURN(file, OpenModelFile(path));
  }
  return file;
}

}  // namespace npuc

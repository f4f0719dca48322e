// Turns TensorProtos into lazy tensors. Private to this folder.
#pragma once

#include <map>

#include "ir/onnx/protos.h"
#include "ir/onnx/reader.h"
#include "ir/onnx/skeleton.h"

namespace npuc {

class TensorReader {
 public:
  TensorReader(std::shared_ptr<const File> model_file, std::vector<Skeleton::Range> embedded,
               DataFileVisitor visit)
      : model_file_(std::move(model_file)), embedded_(std::move(embedded)), visit_(visit) {}

  // Checks that the data is there, without reading it. Leaves only the extras in `proto`.
  StatusOr<Tensor> Read(onnx::TensorProto& proto);

 private:
  StatusOr<Tensor> Locate(const onnx::TensorProto& proto);
  StatusOr<std::shared_ptr<const File>> DataFile(const std::string& location);

  std::shared_ptr<const File> model_file_;
  std::vector<Skeleton::Range> embedded_;
  DataFileVisitor visit_;
  std::map<std::string, std::shared_ptr<const File>> data_files_;
};

}  // namespace npuc

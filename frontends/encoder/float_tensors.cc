#include "frontends/encoder/float_tensors.h"

#include "weights/views/cast.h"

namespace npuc {

int64_t FloatTensors::RowsOf(std::string_view module) const {
  const StoredTensor* weight = tensors_.Find(StrCat(module, ".weight"));
  return weight && !weight->dims.empty() ? std::max<int64_t>(weight->dims[0], 1) : 1;
}

Tensor FloatTensors::Take(const std::string& name, const Ints& dims) {
  const StatusOr<Tensor> data = tensors_.TakeData(name, dims);
  status_.Update(data.status());
  return data.ok() ? *data : Tensor::Filled(DType::kFloat32, dims, 0);
}

Linear FloatTensors::Matrix(const std::string& module, int64_t rows, int64_t columns) {
  Linear linear{module, Take(module + ".weight", {rows, columns})};
  // Only GGUF's names of quantized types have an underscore.
  if (const StoredTensor* stored = tensors_.Find(module + ".weight");
      stored && stored->type.find('_') != std::string::npos)
    linear.format = stored->type;
  if (tensors_.Find(module + ".bias")) linear.bias = Take(module + ".bias", {rows});
  return linear;
}

LayerNorm FloatTensors::Norm(const std::string& module, int64_t size) {
  const Tensor offset = tensors_.Find(module + ".bias")
                            ? Take(module + ".bias", {size})
                            : Tensor::Filled(DType::kFloat32, {size}, 0);
  return {CastFinite(Take(module + ".weight", {size}), DType::kFloat32),
          CastFinite(offset, DType::kFloat32)};
}

}  // namespace npuc

#include "exec/half_gemm.h"

#include <onnxruntime_cxx_api.h>

#include "exec/half_product.h"
#include "ir/ops.h"
#include "weights/views/cast.h"

namespace npuc {
namespace {

constexpr char kHalfGemmDomain[] = "npuc.exec";
constexpr char kHalfGemmType[] = "HalfGemm";
// A band of the matrix stays in the cache while all rows of x pass it.
constexpr int64_t kBandColumns = 32;

struct HalfGemmKernel {
  static void Compute(OrtKernelContext* handle) {
    const Ort::KernelContext context(handle);
    const Ints x = context.GetInput(0).GetTensorTypeAndShapeInfo().GetShape();
    const Ints w = context.GetInput(1).GetTensorTypeAndShapeInfo().GetShape();
    if (x.size() != 2 || x[1] != w[1])
      throw Ort::Exception("the input of a Gemm does not fit its matrix", ORT_INVALID_ARGUMENT);
    HalfProduct product{.m = x[0],
                        .k = w[1],
                        .n = w[0],
                        .x = context.GetInput(0).GetTensorData<float>(),
                        .w = context.GetInput(1).GetTensorData<uint16_t>(),
                        .bias = context.GetInput(2).GetTensorData<float>(),
                        .y = context.GetOutput(0, {x[0], w[0]}).GetTensorMutableData<float>()};
    const auto compute_band = [](void* state, size_t band) {
      const HalfProduct& whole = *static_cast<const HalfProduct*>(state);
      const int64_t first = static_cast<int64_t>(band) * kBandColumns;
      whole.Compute(first, std::min(kBandColumns, whole.n - first));
    };
    context.ParallelFor(compute_band, CeilDiv(product.n, kBandColumns), 0, &product);
  }
};

struct HalfGemm : Ort::CustomOpBase<HalfGemm, HalfGemmKernel> {
  static void* CreateKernel(const OrtApi& /*api*/, const OrtKernelInfo* /*info*/) {
    return new HalfGemmKernel;
  }
  static const char* GetName() { return kHalfGemmType; }
  static size_t GetInputTypeCount() { return 3; }
  static size_t GetOutputTypeCount() { return 1; }
  static ONNXTensorElementDataType GetInputType(size_t slot) {
    return slot == 1 ? ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16 : ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
  }
  static ONNXTensorElementDataType GetOutputType(size_t /*slot*/) {
    return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
  }
};

// Whether the use is W in x W^T + bias, with one bias for each row of W.
bool IsMatrixOfPlainGemm(const Use& use) {
  const Node& node = *use.node;
  if (!node.IsAnyOf({"Gemm"}) || use.slot != 1 || !node.input(2)) return false;
  const Value* bias = node.input(2);
  if (As<op::Cast>(bias->producer())) bias = bias->producer()->input(0);
  return node.attributes.Int("transB") == 1 && std::ranges::distance(node.attributes) == 1 &&
         bias->constant() && bias->constant()->dims() == Ints{node.input(1)->type.dim(0).size()};
}

}  // namespace

std::optional<Tensor> UseHalfGemms(Model& model, Value& matrix) {
  if (matrix.type.rank() != 2 || !std::ranges::all_of(matrix.uses(), IsMatrixOfPlainGemm))
    return std::nullopt;
  std::optional<Tensor> narrow = NarrowOriginalOf(*matrix.initializer());
  if (!narrow || narrow->dtype() != DType::kFloat16) return std::nullopt;
  model.SetOpset(kHalfGemmDomain, 1);
  for (const Use& use : matrix.uses()) {
    use.node->domain = kHalfGemmDomain;
    use.node->op_type = kHalfGemmType;
    use.node->attributes = {};
  }
  return narrow;
}

OrtCustomOpDomain* HalfGemmDomain() {
  // Sessions refer to both for as long as the process lives.
  static const HalfGemm op;
  static OrtCustomOpDomain* const domain = [] {
    Ort::CustomOpDomain own(kHalfGemmDomain);
    own.Add(&op);
    return own.release();
  }();
  return domain;
}

}  // namespace npuc

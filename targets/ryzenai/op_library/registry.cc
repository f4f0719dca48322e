// The library's entry point: it tells ONNX Runtime the operators and their signatures.
#include <onnxruntime_cxx_api.h>

#include <deque>

#include "targets/ryzenai/op_library/operators.h"
#include "targets/ryzenai/op_library/system.h"

namespace npuc::ops {
namespace {

// A letter for each operand, in lower case if it may be omitted. E is an edge: fp16 in a hybrid
// model, bf16 in one for the NPU alone. H is fp16, B bf16, U uint8, P int8, I int32, L int64, and A
// any type.
struct Signature {
  const char* name;
  std::string_view inputs;
  std::string_view outputs;
  std::unique_ptr<Operator> (*make)(const NodeInfo&);
};

constexpr Signature kSignatures[] = {
    {"MatMulNBits", "HUHUhp", "H", MakeMatMul},
    {"MatMulNBitsBf", "BUHUhp", "B", MakeMatMul},
    {"QMoE", "HHUHhUHhuhhuuuPP", "H", MakeQMoE},
    {"QMoEBf", "BBUHhUHhuhhuuuPp", "B", MakeQMoE},
    {"SSLRN", "EEH", "Ee", MakeSslrn},
    {"GQO", "EeeEEIIhhlhhUHUhP", "EEE", MakeGqo},
    {"SSMLP", "EEHUHUUHUUHUHPPP", "Ee", MakeSsmlp},
    {"SSGMLP", "EEHHUHUUHUUHUHHPPP", "Ee", MakeSsgmlp},
    {"SLRN", "EH", "E", MakeSlrn},
    {"CastAvx", "A", "A", MakeCastAvx},
};

template <typename Body>
OrtStatusPtr Guarded(const std::string& subject, Body body) {
  try {
    body();
    return nullptr;
  } catch (const std::exception& error) {
    return Ort::GetApi().CreateStatus(ORT_INVALID_ARGUMENT,
                                      (subject + ": " + error.what()).c_str());
  }
}

struct Kernel {
  std::string subject;
  std::unique_ptr<Operator> op;

  OrtStatusPtr ComputeV2(OrtKernelContext* context) const {
    return Guarded(subject, [&] { op->Compute(Call(context)); });
  }
};

// CastAvx's output has its input's shape, and the type that `to` names.
OrtStatusPtr InferCast(const OrtCustomOp* /*op*/, OrtShapeInferContext* raw) {
  return Guarded("CastAvx", [&] {
    // The C++ interface cannot pass on a symbolic dimension.
    const OrtApi& api = Ort::GetApi();
    const OrtOpAttr* attribute = nullptr;
    OrtTensorTypeAndShapeInfo* info = nullptr;
    int64_t to = 0;
    Ort::ThrowOnError(api.ShapeInferContext_GetAttribute(raw, "to", &attribute));
    Ort::ThrowOnError(Ort::ConstOpAttr(attribute).GetValue(to));
    Ort::ThrowOnError(api.ShapeInferContext_GetInputTypeShape(raw, 0, &info));
    Ort::ThrowOnError(api.SetTensorElementType(info, static_cast<ONNXTensorElementDataType>(to)));
    Ort::ThrowOnError(api.ShapeInferContext_SetOutputTypeShape(raw, 0, info));
  });
}

class Registration : public Ort::CustomOpBase<Registration, Kernel, true> {
 public:
  Registration(const Signature& signature, Element edge) : signature_(signature), edge_(edge) {
    if (signature.outputs == "A") InferOutputShapeFn = InferCast;
  }

  const char* GetName() const { return signature_.name; }
  size_t GetInputTypeCount() const { return signature_.inputs.size(); }
  size_t GetOutputTypeCount() const { return signature_.outputs.size(); }
  auto GetInputType(size_t slot) const { return TypeOf(signature_.inputs[slot]); }
  auto GetOutputType(size_t slot) const { return TypeOf(signature_.outputs[slot]); }
  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): the base class calls these.
  auto GetInputCharacteristic(size_t slot) const { return NeedOf(signature_.inputs[slot]); }
  auto GetOutputCharacteristic(size_t slot) const { return NeedOf(signature_.outputs[slot]); }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

  OrtStatusPtr CreateKernelV2(const OrtApi& /*api*/, const OrtKernelInfo* info,
                              void** kernel) const {
    const NodeInfo node(info, signature_.name);
    const std::string subject = "npuc_ops: " + node.op_type() + " '" + node.name() + "'";
    return Guarded(subject, [&] { *kernel = new Kernel{subject, signature_.make(node)}; });
  }

 private:
  ONNXTensorElementDataType TypeOf(char letter) const {
    const std::array elements = {edge_,           Element::kFloat16, Element::kBfloat16,
                                 Element::kUint8, Element::kInt8,    Element::kInt32,
                                 Element::kInt64, Element::kAny};
    const size_t index = std::string_view("EHBUPILA").find(static_cast<char>(std::toupper(letter)));
    return static_cast<ONNXTensorElementDataType>(elements.at(index));
  }

  static OrtCustomOpInputOutputCharacteristic NeedOf(char letter) {
    return std::islower(letter) != 0 ? INPUT_OUTPUT_OPTIONAL : INPUT_OUTPUT_REQUIRED;
  }

  const Signature& signature_;
  Element edge_;
};

struct Domain {
  std::deque<Registration> registrations;
  Ort::CustomOpDomain domain{"com.ryzenai"};

  Domain() {
    for (const Signature& signature : kSignatures) {
      if (!signature.inputs.starts_with('E')) {
        domain.Add(&registrations.emplace_back(signature, Element::kAny));
        continue;
      }
      for (const Element edge : {Element::kFloat16, Element::kBfloat16}) {
        domain.Add(&registrations.emplace_back(signature, edge));
      }
    }
  }
};

}  // namespace
}  // namespace npuc::ops

extern "C" NPUC_OPS_EXPORT OrtStatus* RegisterCustomOps(OrtSessionOptions* options,
                                                        const OrtApiBase* base) {
  const OrtApi* api = base->GetApi(ORT_API_VERSION);
  if (!api) {
    return base->GetApi(1)->CreateStatus(ORT_FAIL, "libnpuc_ops needs ONNX Runtime 1.24 or later");
  }
  Ort::InitApi(api);
  return npuc::ops::Guarded("npuc_ops", [&] {
    // Never freed: sessions refer to it, and ONNX Runtime may be gone by the time that we exit.
    static const auto* const shared = new npuc::ops::Domain();
    Ort::UnownedSessionOptions(options).Add(shared->domain);
  });
}

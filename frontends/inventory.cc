#include "frontends/inventory.h"

#include "frontends/checkpoint/checkpoint.h"
#include "frontends/checkpoint/config.h"
#include "frontends/checkpoint/quantized/decode.h"
#include "frontends/checkpoint/quantized/scaled_weights.h"
#include "frontends/gguf/model.h"
#include "frontends/onnx_export.h"
#include "ir/analysis/dense.h"
#include "ir/ops.h"
#include "support/json.h"

namespace npuc {
namespace {

int64_t ParametersOf(const StoredTensor& tensor, int64_t bits) {
  for (const char* suffix : {".scales", ".qzeros", ".g_idx", "_scale", "_zero_point", "_shape",
                             "_g_idx", ".inv_freq", ".qscale_weight"}) {
    if (tensor.name.ends_with(suffix)) return 0;
  }
  if (ScalesActivations(tensor)) return 0;
  return ElementCount(tensor.dims) * (tensor.data.dtype() == DType::kInt32 ? 32 : bits) / bits;
}

StatusOr<Inventory> OfCheckpoint(const Input& input) {
  ABSL_ASSIGN_OR_RETURN(const Checkpoint checkpoint, Checkpoint::Open(input.folder, input.file));
  const Keys& config = checkpoint.config;
  Inventory inventory{config.Text("model_type", ""), {}, config};
  const Family* family = FindFamily(TextConfig(config).Text("model_type", ""), &Family::name);
  const DecoderSizes sizes = ReadSizes(TextConfig(config), family ? *family : Family());
  if (config.status().ok()) inventory.sizes = sizes;
  const Keys& quantization = checkpoint.quantization;
  const int64_t bits = quantization.Size(
      "bits",
      quantization.Child("config_groups").Child("group_0").Child("weights").Size("num_bits", 4));
  const StoredTensors decoded =
      DecodeWeights(checkpoint.tensors,
                    QuantizationScheme::Of(quantization).value_or(QuantizationScheme()))
          .value_or(checkpoint.tensors);
  for (const StoredTensor& tensor : checkpoint.tensors.all()) {
    const StoredTensor* values = decoded.Find(tensor.name);
    if (!values) values = decoded.Find(UnpackedName(tensor.name));
    inventory.items.push_back({tensor, values ? ParametersOf(*values, bits) : 0});
  }
  return inventory;
}

StatusOr<Inventory> OfGguf(const Input& input) {
  ABSL_ASSIGN_OR_RETURN(const GgufFile file, GgufFile::Open(input.folder / input.file));
  Inventory inventory{file.metadata.Text("general.architecture", ""), {}, file.metadata};
  const DecoderSizes sizes = ReadSizes(file);
  if (file.metadata.status().ok()) inventory.sizes = sizes;
  for (const StoredTensor& tensor : file.tensors.all())
    inventory.items.push_back({tensor, ElementCount(tensor.dims)});
  return inventory;
}

}  // namespace

StatusOr<Inventory> Inventory::Of(const Input& input) {
  if (input.kind == Input::Kind::kGguf) return OfGguf(input);
  if (input.kind == Input::Kind::kCheckpoint) return OfCheckpoint(input);
  ABSL_ASSIGN_OR_RETURN(const Source source, OpenExport(input));
  return Of(*source.model().graph);
}

Inventory Inventory::Of(const Graph& graph) {
  Inventory inventory{"", {}, Keys(Json::object(), "")};
  for (const Value* value : graph.initializers()) {
    const Tensor& data = *value->initializer();
    if (data.element_count() == 0) continue;
    Item item{{value->name(), std::string(Name(data.dtype())), data.dims(), data},
              data.element_count()};
    for (const Use& use : value->uses()) {
      const auto matmul = As<op::MatMulNBits>(use.node);
      if (!matmul || use.slot == op::MatMulNBits::kBias) continue;
      const int64_t bits = std::clamp<int64_t>(matmul->projection().bits(), 1, 8);
      const bool is_matrix = use.slot == op::MatMulNBits::kWeights;
      item.parameters = is_matrix ? data.element_count() * 8 / bits : 0;
      if (is_matrix) item.tensor.type = StrCat("int", bits);
    }
    inventory.items.push_back(std::move(item));
  }
  return inventory;
}

}  // namespace npuc

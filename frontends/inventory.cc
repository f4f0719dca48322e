#include "frontends/inventory.h"

#include "frontends/checkpoint/checkpoint.h"
#include "frontends/checkpoint/config.h"
#include "frontends/gguf/model.h"
#include "ir/analysis/dense.h"

namespace npuc {
namespace {

int64_t ParametersOf(const StoredTensor& tensor, int64_t bits) {
  for (const char* suffix :
       {".scales", ".qzeros", ".g_idx", "_scale", "_zero_point", "_shape", "_g_idx", ".inv_freq"}) {
    if (tensor.name.ends_with(suffix)) return 0;
  }
  return ElementCount(tensor.dims) * (tensor.data.dtype() == DType::kInt32 ? 32 / bits : 1);
}

StatusOr<Inventory> OfCheckpoint(const Input& input) {
  NPUC_ASSIGN(const Checkpoint checkpoint, Checkpoint::Open(input.folder, input.file));
  const Keys& config = checkpoint.config;
  Inventory inventory{config.Text("model_type", ""), {}, config};
  const Family* family = FindFamily(TextConfig(config).Text("model_type", ""), &Family::name);
  const DecoderSizes sizes = ReadSizes(TextConfig(config), family ? *family : Family());
  if (config.status().ok()) inventory.sizes = sizes;
  const Keys quantization = config.Child("quantization_config");
  const int64_t bits = quantization.Size(
      "bits",
      quantization.Child("config_groups").Child("group_0").Child("weights").Size("num_bits", 4));
  for (const StoredTensor& tensor : checkpoint.tensors.all())
    inventory.items.push_back({tensor, ParametersOf(tensor, bits)});
  return inventory;
}

StatusOr<Inventory> OfGguf(const Input& input) {
  NPUC_ASSIGN(const GgufFile file, GgufFile::Open(input.folder / input.file));
  Inventory inventory{file.metadata.Text("general.architecture", ""), {}, file.metadata};
  const DecoderSizes sizes = ReadSizes(file);
  if (file.metadata.status().ok()) inventory.sizes = sizes;
  for (const StoredTensor& tensor : file.tensors.all())
    inventory.items.push_back({tensor, ElementCount(tensor.dims)});
  return inventory;
}

}  // namespace

StatusOr<Inventory> Inventory::Of(const Input& input) {
  return input.kind == Input::Kind::kGguf ? OfGguf(input) : OfCheckpoint(input);
}

}  // namespace npuc

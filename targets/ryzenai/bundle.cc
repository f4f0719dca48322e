#include "targets/ryzenai/bundle.h"

#include <algorithm>

#include "support/paths.h"
#include "targets/narrow_storage.h"
#include "targets/ryzenai/ops.h"

namespace npuc::ryzenai {
namespace {

bool Lists(const Node& node, std::string_view attribute, int slot) {
  const Ints* slots = node.attributes.Get<Ints>(attribute);
  return slots && std::ranges::count(*slots, slot) > 0;
}

}  // namespace

StatusOr<Bundle> Bundle::Load(const fs::path& folder, Manifest manifest) {
  Bundle bundle{.folder = folder, .manifest = std::move(manifest)};
  ABSL_ASSIGN_OR_RETURN(bundle.keys, ManifestKeys::Of(bundle.manifest));
  const Manifest::Options& names = bundle.manifest.options;
  ABSL_ASSIGN_OR_RETURN(const fs::path model_path, ResolveInside(folder, names.model_file()));
  ABSL_ASSIGN_OR_RETURN(bundle.model, LoadBundledOnnx(model_path));
  for (const Node* node : bundle.model.graph->nodes()) bundle.nodes.emplace(node->name, node);

  if (!bundle.keys.kernels.empty()) bundle.generation = FindGeneration(bundle.keys.kernels);
  if (!bundle.generation) {
    return BadInput("it is for the kernels '", bundle.keys.kernels,
                    "'; use a later release of npuc");
  }
  ABSL_ASSIGN_OR_RETURN(const fs::path header_path, ResolveInside(folder, bundle.header_file()));
  ABSL_ASSIGN_OR_RETURN(const std::string header_bytes, ReadFile(header_path, 256 * kMiB));
  ABSL_ASSIGN_OR_RETURN(bundle.header,
                        Within(ParseWeightHeader(header_bytes), PathText(header_path)));
  if (!bundle.header.filename.empty()) {
    ABSL_ASSIGN_OR_RETURN(const fs::path path, ResolveInside(folder, bundle.header.filename));
    ABSL_ASSIGN_OR_RETURN(bundle.weights, OpenModelFile(path));
  }
  return bundle;
}

bool Bundle::Is(const Switch& attribute) const {
  const auto found = manifest.options.attributes.find(std::string(attribute.key));
  return found == manifest.options.attributes.end() ? attribute.by_default : found->second;
}

SessionSetup Bundle::SetupForCpu(int threads) const {
  return {.threads = threads,
          .ops_library = InstalledPath(fs::path("lib") / OpsLibraryFile()),
          .config = {{"external_data_file", PathText(fs::absolute(folder / header_file()))}}};
}

const WeightHeader::Tensor* Bundle::Offloaded(const Node& node, int slot) const {
  const auto entry = header.operators.find(node.name);
  if (!IsPlaceholder(node.input(slot)) || entry == header.operators.end()) return nullptr;
  const auto index =
      std::count_if(node.inputs().begin(), node.inputs().begin() + slot, IsPlaceholder);
  return index < std::ssize(entry->second.data) ? &entry->second.data[index] : nullptr;
}

std::optional<Tensor> Bundle::Stored(const Node& node, int slot) const {
  if (!node.input(slot)) return std::nullopt;
  const WeightHeader::Tensor* entry = Offloaded(node, slot);
  if (!entry) return node.input(slot)->constant();
  Tensor::Dims dims;
  for (const Dim& dim : *entry->type.shape) dims.push_back(dim.size());
  if (!weights || !InBounds(entry->offset, entry->size, weights->size()) ||
      Tensor::ByteSize(entry->type.dtype, dims) != entry->size) {
    return std::nullopt;
  }
  return Tensor::FromFile(entry->type.dtype, std::move(dims), weights, entry->offset);
}

Failure Bundle::FailureAt(const std::string& node, std::string message) const {
  const auto entry = std::ranges::find(manifest.nodes, node, &Manifest::FusedNode::name);
  if (entry == manifest.nodes.end()) return {std::move(message), node};
  return {std::move(message), node, entry->layer, entry->pass};
}

bool IsPlaceholder(const Value* value) {
  return value && value->initializer() && value->initializer()->element_count() == 0 &&
         value->type.rank() == 1 && !value->name().ends_with(".empty");
}

bool ConvertsInput(const Node& node, int slot) { return Lists(node, kCastInputs, slot); }

bool ConvertsOutput(const Node& node, int slot) { return Lists(node, kCastOutputs, slot); }

}  // namespace npuc::ryzenai

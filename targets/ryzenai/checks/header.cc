#include <algorithm>

#include "support/text.h"
#include "targets/ryzenai/checks/structure.h"
#include "targets/ryzenai/ops.h"

namespace npuc::ryzenai {
namespace {

class HeaderCheck {
 public:
  explicit HeaderCheck(const Bundle& bundle) : bundle_(bundle), header_(bundle.header) {}

  CheckResult Run() && {
    if (header_.layers.empty()) Fail("it has no layers");
    for (const WeightHeader::Layer& layer : header_.layers) CheckLayer(layer);
    for (const auto& [name, node] : bundle_.nodes) {
      if (IsFused(*node) && listed_[name] != 1) {
        FailAt(name, StrCat("it is in ", listed_[name], " layers"));
      }
    }
    for (const auto& [name, entry] : header_.operators) {
      if (!listed_.contains(name)) Fail("its operator '", name, "' is in no layer");
    }
    if (result_.failures.empty() && metadata_ != header_.op_metadata) {
      Fail("its op_metadata is not that of its operators");
    }
    if (header_.npu != has_npu_ || header_.gpu != has_gpu_) {
      Fail("its npu and gpu flags do not say what is offloaded");
    }
    CheckOverlaps();
    result_.summary =
        StrCat(Plural(extents_.size(), "tensor"), " in ", Plural(header_.layers.size(), "layer"));
    return std::move(result_);
  }

 private:
  struct Extent {
    uint64_t offset;
    uint64_t size;
    const Node* node;
  };

  void CheckLayer(const WeightHeader::Layer& layer) {
    for (const std::string& name : layer.operators) {
      const auto node = bundle_.nodes.find(name);
      const auto entry = header_.operators.find(name);
      if (node == bundle_.nodes.end() || !IsFused(*node->second)) {
        Fail("its operator '", name, "' is no fused operator of the graph");
      } else if (entry == header_.operators.end() ||
                 entry->second.op_type != node->second->op_type) {
        FailAt(name, "it has no entry of its own type");
      } else {
        CheckOperator(*node->second, entry->second, layer);
      }
      ++listed_[name];
    }
  }

  void CheckOperator(const Node& node, const WeightHeader::Operator& entry,
                     const WeightHeader::Layer& layer) {
    WeightHeader::OpMetadata& metadata = metadata_[node.op_type];
    if (metadata.first.empty()) metadata.first = node.name;
    metadata.last = node.name;
    const auto placeholders = std::ranges::count_if(node.inputs(), IsPlaceholder);
    if (placeholders != std::ssize(entry.data)) {
      return FailAt(node.name, StrCat("it has ", entry.data.size(), " tensors for ", placeholders,
                                      " offloaded inputs"));
    }
    for (int slot = 0; slot < std::ssize(node.inputs()); ++slot) {
      const WeightHeader::Tensor* tensor = bundle_.Offloaded(node, slot);
      if (!tensor) continue;
      extents_.push_back({tensor->offset, tensor->size, &node});
      if (!bundle_.Stored(node, slot) || tensor->type.dtype != node.input(slot)->type.dtype) {
        FailAt(node.name, StrCat("input ", slot, " is out of bounds, or not of its stated type"));
      }
      if (slot >= PackedSlot(node, 0)) {
        has_npu_ = true;
        if (SignatureOf(node)->is_always_packed && tensor->offset % kExpertBlobAlignment != 0) {
          FailAt(node.name, "its experts do not start at a multiple of 65536");
        }
        metadata.max_npu_buffer_size = std::max(metadata.max_npu_buffer_size, tensor->size);
        continue;
      }
      has_gpu_ = true;
      if (tensor->offset < layer.offset ||
          !InBounds(tensor->offset - layer.offset, tensor->size, layer.size)) {
        FailAt(node.name, StrCat("input ", slot, " lies outside the span of its layer"));
      }
    }
  }

  void CheckOverlaps() {
    std::ranges::stable_sort(extents_, {}, &Extent::offset);
    for (size_t i = 1; i < extents_.size(); ++i) {
      const Extent& before = extents_[i - 1];
      if (extents_[i].offset - before.offset >= before.size) continue;
      FailAt(extents_[i].node->name, StrCat("its tensor at byte ", extents_[i].offset,
                                            " overlaps one of ", before.node->name));
    }
  }

  template <typename... Pieces>
  void Fail(const Pieces&... message) {
    result_.failures.push_back({StrCat(bundle_.header_file(), ": ", message...)});
  }

  void FailAt(const std::string& node, std::string_view message) {
    result_.failures.push_back(
        bundle_.FailureAt(node, StrCat("in ", bundle_.header_file(), ", ", message)));
  }

  const Bundle& bundle_;
  const WeightHeader& header_;
  CheckResult result_{"header"};
  std::map<std::string, int> listed_;
  std::map<std::string, WeightHeader::OpMetadata> metadata_;
  std::vector<Extent> extents_;
  bool has_npu_ = false;
  bool has_gpu_ = false;
};

}  // namespace

CheckResult CheckHeader(const Bundle& bundle) { return HeaderCheck(bundle).Run(); }

}  // namespace npuc::ryzenai

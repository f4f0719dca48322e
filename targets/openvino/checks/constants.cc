#include "targets/openvino/checks/constants.h"

#include <cmath>

#include "passes/lower/canonical_form.h"
#include "passes/lower/stepper.h"
#include "passes/utils/edits.h"
#include "passes/utils/tables.h"
#include "targets/openvino/ir/weight_forms.h"
#include "targets/openvino/passes/frequencies.h"
#include "validate/decoder_graph.h"
#include "validate/weights/same_values.h"
#include "validate/weights/stored_tables.h"
#include "weights/views/stored_format.h"

namespace npuc::openvino {
namespace {

// The producer of each layer's operand in turn. Null unless all have the given types.
const Node* Follow(const Node* layer,
                   std::initializer_list<std::pair<int, std::string_view>> path) {
  for (const auto& [slot, type] : path)
    layer = layer ? ProducerIf(layer->input(slot), type) : nullptr;
  return layer;
}

struct AttentionSettings {
  // Nothing unless the layer is attention, or the Softmax of spelled-out attention.
  static std::optional<AttentionSettings> Of(const Node& layer) {
    const bool is_whole = layer.op_type == "ScaledDotProductAttention";
    const Node* mask = MaskOf(layer);
    if (!mask) return std::nullopt;
    const Node* limit = Follow(mask, {{0, "Greater"}, {1, "Subtract"}});
    const Tensor* reach = limit ? limit->input(1)->initializer() : nullptr;
    const Ints values = reach ? reach->SmallInts().value_or(Ints()) : Ints();
    const double window = values.size() == 1 ? static_cast<double>(values[0]) + 1 : -1;
    if (is_whole) return AttentionSettings{ScalarOf(layer.input(4)).value_or(0), 0, window};
    const auto factor_of = [](const Node* product) {
      return product ? ScalarOf(product->input(1)).value_or(0) : 0;
    };
    const Node* scores = Follow(MaskedScoresOf(layer), {{0, "Multiply"}});
    const Node* tanh = Follow(scores, {{0, "Tanh"}});
    const Node* queries = Follow(tanh ? tanh : scores, {{0, "MatMul"}, {0, "Multiply"}});
    return AttentionSettings{factor_of(queries) * factor_of(scores), tanh ? factor_of(scores) : 0,
                             window};
  }

  double scale;
  double softcap;
  double window;
};

void CompareAttentions(const Graph& ir, const Graph& decoder, std::vector<Failure>& failures) {
  // A spelled-out scale is the product of two factors in fp32.
  constexpr double kRounding = 0x1p-22;
  const std::vector<Node*> attentions = AttentionsOf(decoder);
  size_t index = 0;
  for (const Node* layer : ir.nodes()) {
    const std::optional<AttentionSettings> ours = AttentionSettings::Of(*layer);
    if (!ours || index == attentions.size()) continue;
    const Node& source = *attentions[index++];
    const auto compare = [&](std::string_view name, double given, double expected) {
      if (!(std::abs(given - expected) <= kRounding * std::abs(expected)))
        failures.push_back(
            {StrCat("its ", name, " is ", given, ", but the source's is ", expected), layer->name});
    };
    compare("scale", ours->scale, op::Gqa(source).scale());
    compare("softcap", ours->softcap, source.attributes.Float("softcap"));
    compare("window", ours->window,
            static_cast<double>(source.attributes.Int("local_window_size", -1)));
  }
}

// The table that a Cos, a Sin or a lookup by position stands for.
std::optional<Tensor> RotaryTableOf(const Node& layer, int64_t positions) {
  if (layer.op_type == "Gather" && layer.input(1)->name() == kPositionsName) {
    const auto table = WeightForm::Of(layer.input(0));
    return table && !table->scales ? std::optional(table->tensor()) : std::nullopt;
  }
  if (layer.op_type != "Cos" && layer.op_type != "Sin") return std::nullopt;
  const Value* first = layer.input(0);
  while (first->producer()) first = first->producer()->input(0);
  const auto frequencies =
      first->initializer() ? first->initializer()->SmallFloats() : std::nullopt;
  if (!frequencies || frequencies->empty() || layer.output()->uses().empty()) return std::nullopt;
  const Node& reader = *layer.output()->uses()[0].node;
  const float scale = reader.op_type == "Multiply" ? ScalarOf(reader.input(1)).value_or(1) : 1;
  const RotaryTables tables = MakeRotaryTables(*frequencies, scale, positions, DType::kFloat32);
  return layer.op_type == "Cos" ? tables.cos : tables.sin;
}

// A layer with another layer's table fails the comparison of activations.
void CompareRotations(const Graph& ir, const Graph& decoder, int64_t positions,
                      std::vector<Failure>& failures) {
  std::vector<Tensor> stored;
  for (const Node* layer : ir.nodes()) {
    if (const std::optional<Tensor> table = RotaryTableOf(*layer, positions))
      stored.push_back(*table);
  }
  std::set<const Value*> seen;
  for (const Node* node : decoder.nodes()) {
    const std::optional<RotaryOperands> operands = RotaryOperands::Of(*node);
    if (!operands) continue;
    for (const Value* table : {operands->cos, operands->sin}) {
      const std::optional<Tensor> source = table ? table->constant() : std::nullopt;
      if (!source || source->dims().size() != 2 || !seen.insert(table).second) continue;
      const auto agrees = [&](const Tensor& ours) {
        return TablesAgree(ours, *source, std::min(positions, source->dims()[0])).value_or(false);
      };
      if (std::ranges::none_of(stored, agrees))
        failures.push_back({StrCat("no rotation of the IR gives the table '", table->name(), "'")});
    }
  }
}

void CompareQuantizedTables(const Graph& in_onnx, const Graph& decoder,
                            std::vector<Failure>& failures) {
  const ValueMap values = ValuesByName(in_onnx);
  for (const Node* node : decoder.nodes()) {
    const auto source = As<op::GatherBlockQuantized>(node) ? DequantizedTable(*node) : std::nullopt;
    if (!source) continue;
    // A cast after the lookup has given the rows its name.
    const Node* reader = SoleReader(*node->output());
    const auto found = values.find((reader && IsCast(*reader) ? reader : node)->output()->name());
    if (found == values.end() || !found->second->producer()) continue;
    const Node& rows = *found->second->producer();
    const Node* lookup = rows.input(0)->producer();
    const std::optional<Tensor> ours = !lookup ? std::nullopt
                                       : As<op::GatherBlockQuantized>(lookup)
                                           ? DequantizedTable(*lookup)
                                           : TableOf(*lookup);
    const Status status = ours ? CheckSameValues(WithStoredFormat(*ours, "f16"), *source)
                               : CheckFailed("it has none");
    if (!status.ok())
      failures.push_back({StrCat("its table is not the source's: ", status.message()), rows.name});
  }
}

}  // namespace

void CompareConstants(const Graph& ir, const Graph& in_onnx, const Graph& decoder,
                      int64_t positions, std::vector<Failure>& failures) {
  CompareAttentions(ir, decoder, failures);
  CompareRotations(ir, decoder, positions, failures);
  CompareQuantizedTables(in_onnx, decoder, failures);
}

}  // namespace npuc::openvino

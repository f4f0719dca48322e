#include "api/inspect.h"

#include "support/json.h"

namespace npuc {
namespace {

void Count(const Inventory::Item& item, Inspection::Totals& totals) {
  ++totals.tensors;
  totals.parameters += item.parameters;
  totals.bytes += item.tensor.data.byte_size();
}

Json Encode(const Inspection::Totals& totals) {
  return {{"tensors", totals.tensors},
          {"parameters", totals.parameters},
          {"bytes", totals.bytes},
          {"bits_per_weight", totals.bits_per_weight()}};
}

Json EncodeArchitecture(const Inventory& inventory) {
  Json json = {{"name", inventory.architecture}};
  if (const auto& sizes = inventory.sizes) {
    json.update({{"layers", sizes->layers},
                 {"hidden_size", sizes->hidden},
                 {"intermediate_size", sizes->intermediate},
                 {"heads", sizes->heads},
                 {"kv_heads", sizes->kv_heads},
                 {"head_size", sizes->head_size},
                 {"vocab_size", sizes->vocabulary},
                 {"context_length", sizes->context}});
  }
  return json;
}

}  // namespace

StatusOr<Inspection> Inspect(const InspectOptions& options) {
  NPUC_ASSIGN(const Input input, Input::Find(options.path));
  if (input.kind == Input::Kind::kExport)
    return BadInput(
        "inspect takes a checkpoint or a GGUF file; for an export, use compile --dry-run");
  NPUC_ASSIGN(Inventory inventory, Inventory::Of(input));
  Inspection inspection{input.kind == Input::Kind::kGguf ? "gguf" : "checkpoint",
                        std::move(inventory)};
  for (const Inventory::Item& item : inspection.inventory.items) {
    Count(item, inspection.totals);
    Count(item, inspection.by_type[item.tensor.type]);
  }
  if (const auto& sizes = inspection.inventory.sizes) {
    inspection.cache_tokens = options.max_seq_len.value_or(std::min<int64_t>(sizes->context, 4096));
    inspection.cache_bytes = 4 * static_cast<double>(sizes->layers * sizes->kv_heads) *
                             static_cast<double>(sizes->head_size * inspection.cache_tokens);
  }
  return inspection;
}

std::string ToJson(const Inspection& inspection) {
  Json json = {{"format_version", 1},
               {"kind", inspection.kind},
               {"architecture", EncodeArchitecture(inspection.inventory)},
               {"weights", Encode(inspection.totals)}};
  Json& by_type = json["weights"]["by_type"] = Json::object();
  for (const auto& [type, totals] : inspection.by_type) by_type[type] = Encode(totals);
  json["kv_cache"] =
      inspection.cache_tokens == 0
          ? Json()
          : Json{{"tokens", inspection.cache_tokens},
                 {"bytes", static_cast<uint64_t>(std::min(inspection.cache_bytes, 0x1p63))}};
  json["metadata"] = inspection.inventory.metadata.json();
  Json& tensors = json["tensors"] = Json::array();
  for (const auto& [tensor, parameters] : inspection.inventory.items) {
    tensors.push_back({{"name", tensor.name},
                       {"type", tensor.type},
                       {"shape", tensor.dims},
                       {"bytes", tensor.data.byte_size()}});
  }
  return DumpJson(json);
}

}  // namespace npuc

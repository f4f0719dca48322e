#include "frontends/obstacles.h"

#include <algorithm>

namespace npuc {

Status RefusePrepacked(const Graph& graph) {
  Status status;
  ForEachNodeDeep(graph, [&](const Node& node) {
    for (const char* name : {"weight_prepacked", "weights_prepacked"}) {
      if (node.attributes.Int(name) <= 0) continue;
      status.Update(BadInput(Describe(node), " has ", name, "=", node.attributes.Int(name),
                             ", so its bytes are in an order that only CUDA reads; export the "
                             "model without prepacking"));
    }
  });
  return status;
}

std::string FindObstacle(const Graph& graph) {
  if (std::ranges::count(graph.inputs(), "use_cache_branch", &Value::name) > 0) {
    return "this is a merged decoder, which holds the model twice inside an If on "
           "use_cache_branch; give its decoder_with_past_model.onnx, or the checkpoint";
  }
  for (const Node* node : graph.nodes()) {
    if (node->op_type == "MatMulInteger" || node->op_type == "DynamicQuantizeMatMul" ||
        node->op_type == "MatMulIntegerToFloat") {
      return StrCat("this export has dynamic int8 quantization (", node->op_type,
                    "), which no NPU takes; give the float export, a 4-bit one, or the checkpoint");
    }
    if (node->op_type == "MatMulBnb4") {
      return "this export has bitsandbytes' 4-bit floats (MatMulBnb4), which no NPU takes; give "
             "the float export or the checkpoint";
    }
  }
  return "";
}

}  // namespace npuc

#include "ir/infer_types.h"

#include "ir/onnx/reader.h"
#include "ir/onnx/signature.h"
#include "tests/testing/testing.h"

namespace npuc::testing {
namespace {

TEST_CASE("nodes that differ in one part do not share their inferred types") {
  const auto folder = Must(TempFolder::Create());
  Model model = Must(LoadOnnx(WriteModel(R"(
    g (float[n,4] x, float[m,4] renamed, float[n,6] wider, float16[n,4] halves) => (float[n,4] y)
    <int64[1] front = {0}, int64[1] back = {2}> {
      y = Relu (x)
      same = Relu (x)
      other_symbol = Relu (renamed)
      other_size = Relu (wider)
      other_type = Relu (halves)
      operand = Unsqueeze (x, front)
      other_operand = Unsqueeze (x, back)
      attribute = Transpose <perm = [0, 1]> (x)
      other_attribute = Transpose <perm = [1, 0]> (x)
    })",
                                         *folder)));
  Must(InferTypes(model));
  std::string types;
  for (const Node* node : model.graph->nodes()) types += ToString(node->output()->type) + " ";
  CHECK(types ==
        "f32[n,4] f32[n,4] f32[m,4] f32[n,6] f16[n,4] f32[1,n,4] f32[n,4,1] f32[n,4] f32[4,n] ");
}

TEST_CASE("a node with a long attribute or a body has no signature") {
  Graph graph;
  Node& node = *graph.Insert(graph.return_node(), {"", "Constant"}, "", {});
  node.attributes.Set("value_ints", Ints(100'000));
  CHECK_FALSE(SignatureOf(node, 21));
  node.attributes.Set("value_ints", Ints(4));
  CHECK(SignatureOf(node, 21));
  node.AddBody();
  CHECK_FALSE(SignatureOf(node, 21));
}

}  // namespace
}  // namespace npuc::testing

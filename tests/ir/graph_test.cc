#include "ir/graph.h"

#include <random>

#include "ir/infer_types.h"
#include "ir/onnx/reader.h"
#include "ir/verifier.h"
#include "tests/testing/testing.h"

namespace npuc::testing {
namespace {

constexpr OpName kRelu{"", "Relu"};

Model Load(std::string_view text) {
  const auto folder = Must(TempFolder::Create());
  Model model = Must(LoadOnnx(WriteModel(text, *folder)));
  Must(InferTypes(model));
  Must(Verify(model));
  return model;
}

constexpr std::string_view kBranching = R"(g (float[n,4] x, bool c) => (float[n,4] y) {
  [if] y = If (c) <then_branch = a () => (float[n,4] p) { p = Neg (inner) },
                   else_branch = b () => (float[n,4] q) { q = Abs (x) }>
  [relu] inner = Relu (x)
})";

TEST_CASE("a capture is a use, and orders the nodes") {
  const Model model = Load(kBranching);
  const std::vector<Node*> nodes = model.graph->nodes();
  REQUIRE(nodes[0]->name == "relu");
  const Value& inner = *nodes[0]->output();
  REQUIRE(inner.uses().size() == 1);
  CHECK(inner.uses()[0].node->AncestorIn(*model.graph) == nodes[1]);

  std::string operands;
  nodes[1]->ForEachOperand([&](const Value& value) { operands += value.name() + " "; });
  CHECK(operands == "c inner x ");

  model.graph->SetOutputs({});
  model.graph->Erase(*nodes[1]);
  CHECK(inner.uses().empty());
}

TEST_CASE("the verifier finds a use before its definition, and a reader of an erased node") {
  const Model model = Load(kBranching);
  Node& relu = *model.graph->nodes()[0];
  SECTION("moved") { model.graph->Move(relu, model.graph->return_node()); }
  SECTION("erased") { model.graph->Erase(relu); }
  CHECK(Verify(model).message().ends_with("'inner' is read where it is not defined"));
}

TEST_CASE("order labels survive any pattern of insertions") {
  Model model;
  model.SetOpset("", 21);
  Graph& graph = *model.graph;
  std::vector<Node*> nodes = {graph.Insert(graph.return_node(), kRelu, "", {})};
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  for (size_t i = 0; i < 30000; ++i) {
    Node* position = i < 10000 ? nodes[0] : i < 20000 ? nodes.back() : nodes[random() % i];
    nodes.push_back(graph.Insert(position, kRelu, "", {}));
  }
  Must(Verify(model));
  CHECK(graph.nodes().size() == nodes.size());
}

TEST_CASE("forwarding keeps the name of a graph output, or declines") {
  const Model model = Load(R"(g (float[4] x) => (float[4] y, float[4] z) {
    t = Relu (x)
    y = Identity (t)
    z = Identity (x)
  })");
  const std::vector<Node*> nodes = model.graph->nodes();
  CHECK(Graph::Forward(*nodes[1]->output(), *nodes[0]->output()));
  CHECK(nodes[0]->output()->name() == "y");
  CHECK_FALSE(Graph::Forward(*nodes[2]->output(), *model.graph->inputs()[0]));
  CHECK(model.graph->UniqueValueName("t") == "t_1");
}

TEST_CASE("symbolic shapes flow through contrib operators") {
  const Model model = Load(R"(g (int64[b,s] ids, uint8[10,32] w_table, float16[10,2] w_ts,
      float16[64] w_g, uint8[128,2,16] w_q, float16[128,2] w_s, float16[b,2,p,d] k,
      float16[b,2,p,d] v, int32[b] lengths, int32 total) => (float16[?,?,?] out) {
    e = com.microsoft.GatherBlockQuantized <block_size = 32> (w_table, ids, w_ts)
    h, "", "", sum = com.microsoft.SkipSimplifiedLayerNormalization (e, e, w_g)
    qkv = com.microsoft.MatMulNBits <K = 64, N = 128, bits = 4, block_size = 32> (h, w_q, w_s)
    a, pk, pv = com.microsoft.GroupQueryAttention <num_heads = 4, kv_num_heads = 2>
        (qkv, "", "", k, v, lengths, total)
    out = Add (a, sum)
  })");
  CHECK(ToString(model.graph->nodes()[2]->output()->type) == "f16[b,s,128]");
  CHECK(ToString(model.graph->outputs()[0]->type) == "f16[b,s,64]");
}

}  // namespace
}  // namespace npuc::testing

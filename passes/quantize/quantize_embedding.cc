// Gather(table, tokens)  ->  Cast(Gather(values, tokens)) * Gather(scales, tokens)     for int8
// Gather(table, tokens)  ->  GatherBlockQuantized(quants, tokens, scales, zero points)  for int4
// A table that is tied to a head of as many bits is looked up in the head's operands.
#include "ir/ops.h"
#include "passes/utils/edits.h"
#include "passes/utils/matrices.h"
#include "passes/utils/tables.h"
#include "weights/quantize/int8_rows.h"
#include "weights/views/cast.h"
#include "weights/views/matrix_views.h"

namespace npuc {
namespace {

using op::MatMulNBits;

constexpr int64_t kOwnBlockSize = 32;

// If a row has an odd number of blocks, releases of ONNX Runtime disagree on where the next row's
// zero points start.
bool CanHaveZeroPoints(int64_t width, int64_t block_size) { return width / block_size % 2 == 0; }

class TableQuantizer {
 public:
  TableQuantizer(const Node& lookup, Tensor table, PassContext& context)
      : context_(context),
        builder_(BuilderAfter(lookup, context)),
        name_(lookup.input(0)->name()),
        table_(std::move(table)),
        tokens_(lookup.input(1)),
        dtype_(RowsOf(lookup).type.dtype) {}

  Value* InInt8() {
    if (Value* rows = FromHead(8)) return rows;
    const auto [values, scales] =
        RoundRowsToInt8(table_, context_.contract().needs_fp16_scales ? DType::kFloat16 : dtype_);
    Value* rows = builder_.Add("Gather", {Constant(".quants", values), tokens_});
    Value* factors = builder_.Add(
        "Gather",
        {Constant(".scales", scales.dtype() == dtype_ ? scales : CastFinite(scales, dtype_)),
         tokens_});
    return builder_.Add("Mul", {builder_.Cast(rows, dtype_), factors});
  }

  Value* InInt4() {
    if (Value* rows = FromHead(4)) return rows;
    const QuantizedMatrix own =
        Blocks(kOwnBlockSize,
               context_.quantization().symmetric || !CanHaveZeroPoints(width(), kOwnBlockSize));
    Value* quants = Constant(".quants", own.quants.Reshaped(PackedDims(4)));
    Value* scales = Constant(".scales", own.scales);
    return LookUp(quants, scales,
                  own.zero_points ? Constant(".zero_points", *own.zero_points) : nullptr,
                  {{"block_size", kOwnBlockSize}});
  }

 private:
  int64_t width() const { return table_.dims()[1]; }
  Ints PackedDims(int bits) const { return {table_.dims()[0], width() * bits / 8}; }

  Value* Constant(std::string_view suffix, const Tensor& tensor) const {
    Graph& graph = context_.graph();
    return graph.AddConstant(graph.UniqueValueName(StrCat(name_, suffix)), tensor);
  }

  QuantizedMatrix Blocks(int64_t block_size, bool is_symmetric) const {
    return Quantize(Transposed(table_), {block_size, is_symmetric}, dtype_).matrix;
  }

  // Null unless a head holds the table in blocks of `bits` bits.
  Value* FromHead(int bits) {
    for (const Node* node : context_.graph().nodes()) {
      if (!HoldsTable(*node, bits)) continue;
      context_.Note(StrCat("'", name_, "' shares the blocks of ", Describe(*node)));
      const Projection w = MatMulNBits(*node).projection();
      Attributes attributes = {{"block_size", w.block_size()}};
      if (bits != 4) attributes.Set("bits", bits);
      return LookUp(builder_.Reshape(w.weights(), PackedDims(bits)), w.scales(), w.zero_points(),
                    std::move(attributes));
    }
    return nullptr;
  }

  // Whether the node is a head whose operands are a rounding of the table.
  bool HoldsTable(const Node& node, int bits) const {
    const auto head = As<MatMulNBits>(&node);
    if (!head) return false;
    const Projection w = head->projection();
    if (w.bits() != bits || w.n() != table_.dims()[0] || w.k() != width() ||
        width() % w.block_size() != 0 ||
        (w.zero_points() && !CanHaveZeroPoints(width(), w.block_size()))) {
      return false;
    }
    const auto record = std::ranges::find(context_.quantized(), node.name, &QuantizedWeights::node);
    if (record == context_.quantized().end() || !record->rounded) return false;
    return AreTied(table_, *record->rounded, context_.reads_matrices());
  }

  Value* LookUp(Value* quants, Value* scales, Value* zero_points, Attributes attributes) {
    std::vector inputs = {quants, tokens_, scales};
    if (zero_points) inputs.push_back(zero_points);
    return builder_.Add(op::GatherBlockQuantized::kInfo.name, inputs, std::move(attributes));
  }

  PassContext& context_;
  GraphBuilder builder_;
  std::string name_;
  Tensor table_;
  Value* tokens_;
  DType dtype_;
};

Status QuantizeEmbedding(PassContext& context) {
  const std::string& format = context.quantization().embedding;
  if (!format.starts_with("int")) return OkStatus();
  const bool is_int8 = format == "int8";
  for (const Node* node : context.graph().nodes()) {
    const std::optional<Tensor> table = node->erased() ? std::nullopt : TokenTableOf(*node);
    if (!table) continue;
    Value& rows = RowsOf(*node);
    if (rows.type.dtype == DType::kBfloat16) {
      context.Miss(*node, "its rows stay bf16, for which the CPU has no kernels");
    } else if (!is_int8 && table->dims()[1] % kOwnBlockSize != 0) {
      context.Miss(*node, StrCat("its rows are no whole blocks of ", kOwnBlockSize));
    } else {
      TableQuantizer quantizer(*node, *table, context);
      ReplaceAndSweep(rows, *(is_int8 ? quantizer.InInt8() : quantizer.InInt4()));
      context.Count();
    }
  }
  if (context.count() > 0) {
    context.changes().rounds_embedding = true;
    context.Remark(StrCat("the embedding table is rounded to ", format));
  } else {
    context.Warn(
        StrCat("--embedding ", format, " finds no float table of tokens that it can convert"));
  }
  return OkStatus();
}

const Registered kPass({.name = "quantize_embedding",
                        .summary = "Turns the float table of token embeddings into int8 or int4",
                        .subpasses = {{"", QuantizeEmbedding}},
                        .stage = Stage::kPrepare,
                        .is_lossy = true});

}  // namespace
}  // namespace npuc

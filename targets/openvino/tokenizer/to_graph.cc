// The extension takes a list of strings as three tensors: begins, ends and bytes. A list of lists
// has two more in front, which give each row's range of the strings or ids.
//
// OpenVINO GenAI adds its switches for special tokens, truncation and padding at VocabDecoder,
// Truncate, the last CombineSegments and RaggedToDense. So these are written even if they are idle.
#include "targets/openvino/tokenizer/to_graph.h"

#include "frontends/tokenizer/chars_map.h"
#include "ir/encoder_graph.h"
#include "targets/openvino/ir/ops.h"
#include "targets/openvino/tokenizer/interface.h"

namespace npuc::openvino {
namespace {

using Values = std::vector<Value*>;

Values Join(std::initializer_list<Values> lists) {
  Values all;
  for (const Values& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

Values Part(const Values& values, int first, int count) {
  return {values.begin() + first, values.begin() + first + count};
}

class TextOps : public Ops {
 public:
  TextOps(Model& model, std::string name)
      : Ops(GraphBuilder(model, model.graph->return_node(), std::move(name))) {}

  Value* Int32(int32_t value) { return Int32s({&value, 1}, {}); }
  Value* Int32s(std::span<const int32_t> values) { return Int32s(values, {std::ssize(values)}); }

  Value* Text(std::string_view text) {
    return Constant("text",
                    Tensor::FromBytes(DType::kUint8, {std::ssize(text)}, std::string(text)));
  }

  Values Table(const StringTable& table) {
    const std::span offsets(table.offsets());
    return {Int32s(offsets.first(table.size())), Int32s(offsets.subspan(1)), Text(table.bytes())};
  }

  // 0, 1, 2 and so on, for each element of a vector.
  Value* Indices(Value* vector) {
    Value* first_axis = Integer(0);
    Value* size = Gather(Add("ShapeOf", {vector}), first_axis, 0);
    return Convert(Add("Range", {Integer(0), size, Integer(1)}), DType::kInt32);
  }

  // `strings` may have the skips as a fourth value, and the result then has them too.
  Values Replace(const Values& strings, const TextStep& step) {
    return AddWithOutputs("RegexNormalization",
                          Join({strings, {Text(step.pattern), Text(step.replacement)}}),
                          strings.size());
  }

  void Output(Value* value, std::string_view name) {
    graph().Rename(*value, std::string(name));
    graph().AddOutput(*value);
  }

 private:
  Value* Int32s(std::span<const int32_t> values, Tensor::Dims dims) {
    std::string bytes(reinterpret_cast<const char*>(values.data()), values.size_bytes());
    return Constant("integers",
                    Tensor::FromBytes(DType::kInt32, std::move(dims), std::move(bytes)));
  }
};

class TokenizerBuilder {
 public:
  explicit TokenizerBuilder(Model& model) : ops_(model, "tokenizer") {
    Value* texts = ops_.graph().AddInput("string_input", {DType::kString, Shape(1)});
    strings_ = ops_.AddWithOutputs("StringTensorUnpack", {texts}, 3);
    Value* indices = ops_.Indices(strings_[0]);
    rows_ = {indices, ops_.Add("Add", {indices, ops_.Int32(1)})};
  }

  void Build(const TokenizerPipeline& pipeline, const Batching& batching) && {
    for (const TextStep& step : pipeline.steps) Apply(step);
    const Values rows = AddSpecialTokens(Truncate(Encode(pipeline), batching.longest), pipeline);
    Value* lengths = ops_.Add("Subtract", {rows[1], rows[0]});
    Value* width = ops_.Add("ReduceMax", {lengths, ops_.Integer(0)}, {{"keep_dims", "false"}});
    const auto padded = [&](int first, int32_t padding) {
      return ops_.AddWithOutputs("RaggedToDense",
                                 Join({Part(rows, first, 3), {width, ops_.Int32(padding)}}), 2,
                                 {{"pad_right", batching.pads_right ? "true" : "false"}});
    };
    const Values dense = padded(0, batching.padding);
    ops_.Output(ops_.Convert(dense[0], DType::kInt64), kTokensName);
    ops_.Output(ops_.Convert(dense[1], DType::kInt64), kMaskName);
    if (batching.gives_token_types)
      ops_.Output(ops_.Convert(padded(3, 0)[0], DType::kInt64), kTokenTypesName);
  }

 private:
  void Apply(const TextStep& step) {
    using enum TextStep::Kind;
    switch (step.kind) {
      case kFindAddedTokens:
        return Split("SpecialTokensSplit", {ops_.Text(step.pattern)});
      case kNormalize:
        return MapCharacters(step.pattern, {});
      // The extension's CaseFold also changes letters that are in lower case, such as µ and ς.
      case kLowercase:
        return MapCharacters("", {ops_.Text(LowercaseMap())});
      case kMapCharacters:
        return MapCharacters("", {ops_.Text(step.pattern)});
      case kReplace:
        strings_ = Replaced(step);
        return;
      case kPrefixFirstPiece:
        return PrefixFirstPiece(step);
      case kIsolate:
      case kRemoveMatches:
      case kKeepMatches:
        return Split("RegexSplit", {skips_, ops_.Text(step.pattern)},
                     {{"behaviour", step.kind == kIsolate ? "isolate" : "remove"},
                      {"invert", step.kind == kKeepMatches ? "true" : "false"}});
      case kBytesToChars:
        return Split("BytesToChars", {skips_});
    }
  }

  // Adds an operator that takes and gives the rows and the strings, and also gives the skips.
  void Split(std::string_view type, const Values& operands, Attributes attributes = {}) {
    const Values results =
        ops_.AddWithOutputs(type, Join({rows_, strings_, operands}), 6, std::move(attributes));
    rows_ = Part(results, 0, 2);
    strings_ = Part(results, 2, 3);
    skips_ = results[5];
  }

  // By a normal form, or else by a table.
  void MapCharacters(const std::string& form, const Values& table) {
    strings_ = Part(ops_.AddWithOutputs("CharsMapNormalization", Join({strings_, {skips_}, table}),
                                        4, {{"normalization_form", form}}),
                    0, 3);
  }

  Values Replaced(const TextStep& step) {
    return Part(ops_.Replace(Join({strings_, {skips_}}), step), 0, 3);
  }

  // Every piece gets the prefix, and a piece that begins no row is then cut to its old length.
  void PrefixFirstPiece(const TextStep& step) {
    Value* pieces = ops_.Unsqueeze(ops_.Indices(strings_[0]), {1});
    Value* is_later =
        ops_.Add("ReduceLogicalAnd", {ops_.Add("NotEqual", {pieces, rows_[0]}), ops_.Integer(1)});
    Value* lengths = ops_.Add("Subtract", {strings_[1], strings_[0]});
    strings_ = Replaced(step);
    strings_[0] =
        ops_.Add("Select", {is_later, ops_.Add("Subtract", {strings_[1], lengths}), strings_[0]});
  }

  // The id of each string, or -1.
  Value* LookUp(const Values& strings, const TokenMap& map) {
    return ops_.Add("VocabEncoder",
                    Join({strings, ops_.Table(map.texts), {ops_.Int32s(map.ids), ops_.Int32(-1)}}));
  }

  Value* IsId(Value* ids) { return ops_.Add("Greater", {ids, ops_.Int32(-1)}); }

  Values Subwords(const Values& words, const BpeTables& bpe) {
    return ops_.AddWithOutputs(
        "BPETokenizer",
        Join({words, ops_.Table(bpe.symbols), ops_.Table(bpe.lefts), ops_.Table(bpe.rights)}), 3,
        {{"cache_capacity", "10000"}});
  }

  Values Subwords(const Values& words, const WordPieceTables& tables) {
    return ops_.AddWithOutputs(
        "WordpieceTokenizer",
        Join({words, ops_.Table(tables.tokens), {ops_.Int32(tables.unknown)}}), 3,
        {{"suffix_indicator", tables.continuation}});
  }

  Values Subwords(const Values& words, const UnigramTables& tables) {
    const std::vector<float> scores(tables.scores.begin(), tables.scores.end());
    Value* stored =
        ops_.Constant("scores", Tensor::FromFloats(DType::kFloat32, {std::ssize(scores)}, scores));
    return ops_.AddWithOutputs("UnigramTokenizer",
                               Join({words, ops_.Table(tables.tokens), {stored}}), 3,
                               {{"unk_token_id", StrCat(tables.unknown)}});
  }

  // The operators above know neither added tokens nor `ignore_merges`. So each piece becomes a row
  // of its own, which holds either the id of the whole piece or its subwords.
  Values Encode(const TokenizerPipeline& pipeline) {
    // The CPU plugin's own operators cannot read the skips, so all other pieces are emptied.
    Value* added =
        LookUp(Replaced({TextStep::Kind::kReplace, kWholePiece}), AddedTokensOf(pipeline));
    Value* word = LookUp(strings_, pipeline.whole_words);
    Value* whole = ops_.Add("Select", {IsId(added), added, word});
    Value* is_whole = ops_.Convert(IsId(whole), DType::kInt32);
    Value* begins = ops_.Indices(strings_[0]);
    Value* whole_ends = ops_.Add("Add", {begins, is_whole});
    Value* other_ends = ops_.Add("Subtract", {ops_.Add("Add", {begins, ops_.Int32(1)}), is_whole});
    const Values words = Join({{begins, other_ends}, strings_});
    const Values merged =
        std::visit([&](const auto& tables) { return Subwords(words, tables); }, pipeline.model);
    const Values by_piece = Combine(Join({{begins, whole_ends, whole}, merged}));
    Value* offsets = ops_.Concat({ops_.Int32s(std::array{0}), by_piece[1]}, 0);
    return {ops_.Gather(offsets, rows_[0], 0), ops_.Gather(offsets, rows_[1], 0), by_piece[2]};
  }

  Values Truncate(const Values& ids, int32_t longest) {
    return ops_.AddWithOutputs(
        "Truncate",
        Join({ids, {ops_.Int32(longest), ops_.Text("right"), ops_.Text("longest_first")}}), 3);
  }

  // GenAI counts the segments to make room for special tokens, so each token has its own segment.
  Values AddSpecialTokens(const Values& ids, const TokenizerPipeline& pipeline) {
    const auto segments_of = [&](std::span<const int32_t> tokens) {
      Values segments;
      for (const int32_t& token : tokens)
        segments.insert(segments.end(), {ops_.Int32(0), ops_.Int32(1), ops_.Int32s({&token, 1})});
      return segments;
    };
    return Combine(Join({segments_of(pipeline.prefix), ids, segments_of(pipeline.suffix)}));
  }

  // Concatenates lists of rows, row by row. Gives the rows of ids, and then those of their types.
  Values Combine(const Values& segments) {
    const std::vector<int32_t> token_types(segments.size() / 3);
    return ops_.AddWithOutputs("CombineSegments", Join({segments, {ops_.Int32s(token_types)}}), 6);
  }

  TextOps ops_;
  // The pieces of the texts so far. `skips_` says which pieces are added tokens.
  Values rows_;
  Values strings_;
  Value* skips_ = nullptr;
};

}  // namespace

Model ToGraph(const TokenizerPipeline& pipeline, const Batching& batching) {
  Model model;
  TokenizerBuilder(model).Build(pipeline, batching);
  return model;
}

Model ToGraph(const DetokenizerPipeline& pipeline) {
  Model model;
  TextOps ops(model, "detokenizer");
  Value* ids = ops.graph().AddInput(kTokensName, {DType::kInt64, Shape(2)});
  // GenAI fails to load an empty list.
  const std::vector<int32_t> special_ids =
      pipeline.special_ids.empty() ? std::vector{-1} : pipeline.special_ids;
  // GenAI finds the vocabulary for structured output by the "VocabDecoder" in this layer's name.
  const Values tokens = ops.AddWithOutputs("VocabDecoder",
                                           Join({{ops.Convert(ids, DType::kInt32)},
                                                 ops.Table(pipeline.tokens),
                                                 {ops.Int32s(special_ids)}}),
                                           5);
  const Values ranges = ops.AddWithOutputs("FuzeRagged", Part(tokens, 0, 4), 2);
  Values texts = ops.AddWithOutputs("UTF8Validate", Join({ranges, {tokens[4]}}), 3);
  for (const TextStep& step : pipeline.steps) texts = ops.Replace(texts, step);
  ops.Output(ops.Add("StringTensorPack", texts), kTextOutputName);
  return model;
}

}  // namespace npuc::openvino

// Each reader walks from the outputs to the input, and so sees just the layers that count.
#include "targets/openvino/tokenizer/from_graph.h"

#include <absl/strings/numbers.h>

#include <algorithm>

#include "frontends/tokenizer/chars_map.h"
#include "ir/encoder_graph.h"
#include "targets/openvino/ir/format.h"
#include "targets/openvino/tokenizer/interface.h"
#include "targets/openvino/tokenizer/matcher.h"

namespace npuc::openvino {
namespace match {
namespace {

using ValueList = std::vector<Value*>;

Operands I32(int64_t value) { return Integer(DType::kInt32, value); }
Operands I64(int64_t value) { return Integer(DType::kInt64, value); }

Operands Convert(Operands x, std::string type) {
  return LayerWith("Convert", "destination_type", std::move(type), {std::move(x)});
}

Operands IndicesOf(Value* vector) {
  const Operands size = Layer("Gather", {Layer("ShapeOf", {Same({vector})}), I64(0), I64(0)});
  return Convert(Layer("Range", {I64(0), size, I64(1)}), "i32");
}

Operands IsId(Operands ids) { return Layer("Greater", {std::move(ids), I32(-1)}); }

Operands LookUp(Operands strings, TokenMap& map) {
  return Layer("VocabEncoder",
               {std::move(strings), AnyTable(map.texts), AnyInt32s(map.ids), I32(-1)});
}

Status CheckEnds(const Graph& graph, const Type& input, std::vector<std::string_view> outputs) {
  if (graph.inputs().size() != 1 || graph.inputs()[0]->type != input)
    return BadInput("it must have one input, of ", ToString(input));
  if (!std::ranges::equal(graph.outputs(), outputs, {}, &Value::name))
    return BadInput("its outputs are not those that OpenVINO GenAI reads");
  return OkStatus();
}

class TokenizerReader {
 public:
  StatusOr<StoredTokenizer> Read(const Graph& graph) && {
    std::vector<std::string_view> outputs = {kTokensName, kMaskName};
    batching_.gives_token_types = graph.outputs().size() > outputs.size();
    if (batching_.gives_token_types) outputs.emplace_back(kTokenTypesName);
    ABSL_RETURN_IF_ERROR(CheckEnds(graph, {DType::kString, Shape(1)}, outputs));
    ABSL_ASSIGN_OR_RETURN(const ValueList padded, ReadPadding(graph));
    ABSL_ASSIGN_OR_RETURN(const ValueList ids, ReadSpecialTokens(padded));
    ABSL_RETURN_IF_ERROR(ReadEncoding(ids));
    while (!skips_.empty()) ABSL_RETURN_IF_ERROR(ReadStep());
    std::ranges::reverse(pipeline_.steps);
    const Operands indices = IndicesOf(strings_[0]);
    ABSL_RETURN_IF_ERROR(Match(rows_, std::array{indices, Layer("Add", {indices, I32(1)})}));
    ABSL_RETURN_IF_ERROR(Layer("StringTensorUnpack", {Same(graph.inputs())}, 3).test(strings_));
    return StoredTokenizer{std::move(pipeline_), std::move(added_tokens_), batching_};
  }

 private:
  // Gives the rows of ids that are padded.
  StatusOr<ValueList> ReadPadding(const Graph& graph) {
    ValueList ids;
    ValueList width;
    std::vector<int32_t> padding;
    const Operands dense = Layer("RaggedToDense", {Any(ids, 3), Any(width, 1), AnyInt32s(padding)});
    ABSL_RETURN_IF_ERROR(Convert(dense, "i64").test(Values(graph.outputs()).first(1)));
    Value* mask = graph.outputs()[0]->producer()->input(0)->producer()->output(1);
    ABSL_RETURN_IF_ERROR(Convert(Same({mask}), "i64").test(Values(graph.outputs()).subspan(1, 1)));
    ABSL_RETURN_IF_ERROR(
        Layer("ReduceMax", {Layer("Subtract", {Same({ids[1], ids[0]})}), I64(0)}).test(width));
    if (padding.size() != 1) return BadInput("it does not pad with one id");
    batching_.padding = padding[0];
    const std::string side(mask->producer()->attributes.String("pad_right"));
    batching_.pads_right = side == "true";
    if (!batching_.gives_token_types) return ids;
    const Node* combine = ProducerIf(ids[0], "CombineSegments");
    if (!combine) return BadInput("its token types are not those of its segments");
    const Operands types = Same({combine->output(3), combine->output(4), combine->output(5)});
    ABSL_RETURN_IF_ERROR(
        Convert(LayerWith("RaggedToDense", "pad_right", side, {types, Same(width), I32(0)}), "i64")
            .test(Values(graph.outputs()).last(1)));
    return ids;
  }

  // Gives the rows of the text's own ids.
  StatusOr<ValueList> ReadSpecialTokens(const ValueList& combined) {
    const Node* layer = combined[0]->producer();
    const size_t segments = layer ? layer->inputs().size() / 3 : 0;
    ValueList ids;
    std::vector<std::vector<int32_t>> tokens(segments + 1);
    std::vector<Operands> inputs;
    std::optional<size_t> text;
    std::vector<int32_t> longest;
    for (size_t i = 0; i < segments; ++i) {
      if (!text && !layer->inputs()[3 * i]->initializer()) {
        text = i;
        inputs.push_back(
            Layer("Truncate",
                  {Any(ids, 3), AnyInt32s(longest), Text("right"), Text("longest_first")}, 3));
      } else {
        inputs.insert(inputs.end(), {I32(0), I32(1), AnyInt32s(tokens[i])});
      }
    }
    inputs.push_back(AnyInt32s(tokens.back()));
    ABSL_RETURN_IF_ERROR(Layer("CombineSegments", inputs, 3).test(combined));
    if (!text || tokens.back().size() != segments || longest.size() != 1)
      return BadInput("its segments are not whole");
    batching_.longest = longest[0];
    for (size_t i = 0; i < segments; ++i) {
      if (i == text) continue;
      if (tokens[i].size() != 1) return BadInput("its segment ", i, " is not one token");
      (i < text ? pipeline_.prefix : pipeline_.suffix).push_back(tokens[i][0]);
    }
    return ids;
  }

  Status ReadEncoding(const ValueList& ids) {
    ValueList own;
    ValueList merged;
    std::vector<int32_t> types;
    ABSL_RETURN_IF_ERROR(
        Layer("CombineSegments", {Any(own, 3), Any(merged, 3), AnyInt32s(types)}, 1, 2)
            .test(Values(ids).last(1)));
    if (types.size() != 2) return BadInput("its segments are not whole");
    const Operands offsets =
        LayerWith("Concat", "axis", "0",
                  {Integer(DType::kInt32, 0, {1}), Same({ids[2]->producer()->output(1)})});
    for (size_t i = 0; i < 2; ++i) {
      ValueList row;
      ABSL_RETURN_IF_ERROR(
          Layer("Gather", {offsets, Any(row, 1), I64(0)}).test(Values(ids).subspan(i, 1)));
      rows_.push_back(row[0]);
    }

    const Operands begins = Same({own[0]});
    const Operands is_whole = Convert(IsId(Same({own[2]})), "i32");
    const Operands other_ends = Layer("Subtract", {Layer("Add", {begins, I32(1)}), is_whole});
    ABSL_RETURN_IF_ERROR(ReadSubwords(merged, {begins, other_ends, Any(strings_, 3)}));

    ValueList added;
    ValueList tested;
    const Operands whole = Layer("Select", {IsId(Any(tested, 1)), Any(added, 1),
                                            LookUp(Same(strings_), pipeline_.whole_words)});
    ABSL_RETURN_IF_ERROR(
        Match(own, std::array{IndicesOf(strings_[0]), Layer("Add", {begins, is_whole}), whole}));
    ABSL_RETURN_IF_ERROR(Same(added).test(tested));
    const Operands only_added = Layer(
        "RegexNormalization", {Same(strings_), Any(skips_, 1), Text(kWholePiece), Text("")}, 3);
    return LookUp(only_added, added_tokens_).test(added);
  }

  // `operands` match the words.
  Status ReadSubwords(const ValueList& ids, std::vector<Operands> operands) {
    const auto read = [&](std::string_view type, std::initializer_list<Operands> tables) {
      operands.insert(operands.end(), tables);
      return Layer(type, operands, 3).test(ids);
    };
    if (const Node* layer = ProducerIf(ids[0], "WordpieceTokenizer")) {
      auto& tables = pipeline_.model.emplace<WordPieceTables>();
      std::vector<int32_t> unknown;
      ABSL_RETURN_IF_ERROR(read(layer->op_type, {AnyTable(tables.tokens), AnyInt32s(unknown)}));
      tables.continuation = layer->attributes.String("suffix_indicator");
      tables.unknown = unknown.size() == 1 ? unknown[0] : -1;
      return OkStatus();
    }
    if (const Node* layer = ProducerIf(ids[0], "UnigramTokenizer")) {
      auto& tables = pipeline_.model.emplace<UnigramTables>();
      std::vector<float> scores;
      ABSL_RETURN_IF_ERROR(read(layer->op_type, {AnyTable(tables.tokens), AnyFloats(scores)}));
      tables.scores.assign(scores.begin(), scores.end());
      if (!absl::SimpleAtoi(layer->attributes.String("unk_token_id"), &tables.unknown))
        tables.unknown = -1;
      return OkStatus();
    }
    auto& bpe = pipeline_.model.emplace<BpeTables>();
    return read("BPETokenizer", {AnyTable(bpe.symbols), AnyTable(bpe.lefts), AnyTable(bpe.rights)});
  }

  // Reads the step that gives `strings_`, and moves on to that step's inputs.
  Status ReadStep() {
    using enum TextStep::Kind;
    const Node* layer = strings_[0]->producer();
    const std::string_view type = layer ? std::string_view(layer->op_type) : "";
    TextStep& step = pipeline_.steps.emplace_back();
    if (type == "Select") return ReadPrefixOfFirstPiece(step);
    if (type == "RegexNormalization") {
      step.kind = kReplace;
      return Replacement(step).test(ValueList(strings_));
    }
    if (type == "CharsMapNormalization") return ReadCharacterMap(*layer, step);
    if (type == "BytesToChars") {
      step.kind = kBytesToChars;
      return ReadSplit(type, {Any(skips_, 1)});
    }
    if (type == "RegexSplit") {
      const std::string mode =
          StrCat(layer->attributes.String("behaviour"), " ", layer->attributes.String("invert"));
      if (mode != "isolate false" && mode != "remove false" && mode != "remove true")
        return BadInput("RegexSplit: npuc does not write the behaviour and invert '", mode, "'");
      step.kind = mode == "isolate false" ? kIsolate
                  : mode == "remove true" ? kKeepMatches
                                          : kRemoveMatches;
      return ReadSplit(type, {Any(skips_, 1), AnyText(step.pattern)});
    }
    step.kind = kFindAddedTokens;
    ABSL_RETURN_IF_ERROR(ReadSplit("SpecialTokensSplit", {AnyText(step.pattern)}));
    // The steps before this step go by the skips of the splitter that gave the rows, if any did.
    const Node* earlier = rows_[0]->producer();
    skips_ = earlier && earlier->output(5) ? ValueList{earlier->output(5)} : ValueList();
    return OkStatus();
  }

  Status ReadCharacterMap(const Node& layer, TextStep& step) {
    using enum TextStep::Kind;
    step = {kNormalize, std::string(layer.attributes.String("normalization_form"))};
    std::vector operands = {Any(strings_, 3), Same(skips_)};
    if (step.pattern.empty()) {
      step.kind = kMapCharacters;
      operands.push_back(AnyText(step.pattern));
    }
    ABSL_RETURN_IF_ERROR(Layer(layer.op_type, operands, 3).test(ValueList(strings_)));
    if (step.kind == kMapCharacters && IsLowercaseMap(step.pattern)) step = {kLowercase};
    return OkStatus();
  }

  Operands Replacement(TextStep& step) {
    return Layer("RegexNormalization",
                 {Any(strings_, 3), Same(skips_), AnyText(step.pattern), AnyText(step.replacement)},
                 3);
  }

  Status ReadSplit(std::string_view type, std::vector<Operands> operands) {
    operands.insert(operands.begin(), {Any(rows_, 2), Any(strings_, 3)});
    const ValueList results = {rows_[0],    rows_[1],    strings_[0],
                               strings_[1], strings_[2], skips_[0]};
    return Layer(type, std::move(operands), 6).test(results);
  }

  Status ReadPrefixOfFirstPiece(TextStep& step) {
    step.kind = TextStep::Kind::kPrefixFirstPiece;
    const Node& select = *strings_[0]->producer();
    const ValueList replaced = {select.input(2), strings_[1], strings_[2]};
    ABSL_RETURN_IF_ERROR(Replacement(step).test(replaced));
    const Operands pieces =
        Layer("Unsqueeze", {IndicesOf(strings_[0]), Integer(DType::kInt64, 1, {1})});
    const Operands is_later =
        Layer("ReduceLogicalAnd", {Layer("NotEqual", {pieces, Same({rows_[0]})}), I64(1)});
    const Operands lengths = Layer("Subtract", {Same({strings_[1], strings_[0]})});
    return MatchInputs(
        select, {is_later, Layer("Subtract", {Same({replaced[1]}), lengths}), Same({replaced[0]})});
  }

  TokenizerPipeline pipeline_;
  TokenMap added_tokens_;
  Batching batching_;
  // The pieces that the steps read so far start from. `skips_` is empty at the graph's input.
  ValueList rows_;
  ValueList strings_;
  ValueList skips_;
};

StatusOr<DetokenizerPipeline> ReadDetokenizer(const Graph& graph) {
  ABSL_RETURN_IF_ERROR(CheckEnds(graph, {DType::kInt64, Shape(2)}, {kTextOutputName}));
  DetokenizerPipeline pipeline;
  ValueList texts;
  ABSL_RETURN_IF_ERROR(Layer("StringTensorPack", {Any(texts, 3)}).test(graph.outputs()));
  while (ProducerIf(texts[0], "RegexNormalization")) {
    TextStep& step = pipeline.steps.emplace_back(TextStep{TextStep::Kind::kReplace});
    ABSL_RETURN_IF_ERROR(Layer("RegexNormalization",
                               {Any(texts, 3), AnyText(step.pattern), AnyText(step.replacement)}, 3)
                             .test(ValueList(texts)));
  }
  std::ranges::reverse(pipeline.steps);
  ValueList tokens;
  ValueList bytes;
  ABSL_RETURN_IF_ERROR(
      Layer("UTF8Validate", {Layer("FuzeRagged", {Any(tokens, 4)}, 2), Any(bytes, 1)}, 3)
          .test(texts));
  tokens.push_back(bytes[0]);
  const Operands ids = Convert(Same(graph.inputs()), "i32");
  ABSL_RETURN_IF_ERROR(
      Layer("VocabDecoder", {ids, AnyTable(pipeline.tokens), AnyInt32s(pipeline.special_ids)}, 5)
          .test(tokens));
  std::erase(pipeline.special_ids, -1);
  std::ranges::sort(pipeline.special_ids);
  return pipeline;
}

}  // namespace
}  // namespace match

StatusOr<StoredTokenizer> TokenizerFromGraph(const Graph& graph) {
  return match::TokenizerReader().Read(graph);
}

StatusOr<DetokenizerPipeline> DetokenizerFromGraph(const Graph& graph) {
  return match::ReadDetokenizer(graph);
}

}  // namespace npuc::openvino

#include "frontends/tokenizer/tokenizer_json.h"

#include "support/json_scan.h"

namespace npuc {
namespace {

Status AddToken(const std::string& text, const Json& value, std::vector<std::string>& vocabulary) {
  ABSL_ASSIGN_OR_RETURN(const int32_t id, Within(TokenIdOf(value), "the token '", text, "'"));
  if (id >= std::ssize(vocabulary)) vocabulary.resize(id + 1);
  if (!vocabulary[id].empty())
    return BadInput("the tokens '", vocabulary[id], "' and '", text, "' have the same id");
  vocabulary[id] = text;
  return OkStatus();
}

// A Unigram model lists ["token", score]. `path` starts at the entry's index in the list.
Status AddScoredToken(JsonPath path, const Json& value, TokenizerJson& tokenizer) {
  const int64_t id = path[0].index;
  const bool is_next = path.size() == 2 && id == std::ssize(tokenizer.scores) && id < kMostTokenIds;
  if (is_next && value.is_string() && id == std::ssize(tokenizer.vocabulary)) {
    tokenizer.vocabulary.push_back(value);
  } else if (is_next && value.is_number() && id + 1 == std::ssize(tokenizer.vocabulary)) {
    tokenizer.scores.push_back(value);
  } else {
    return BadInput("the entry ", id, " of its vocabulary is no token with a score");
  }
  return OkStatus();
}

// A merge is "left right" or ["left", "right"]. `path` starts at its index in the list.
Status AddMerge(JsonPath path, const Json& value, StringTable& parts) {
  const int64_t part = path.size() == 2 ? path[1].index : 0;
  if (value.is_string() && path.size() <= 2 && part < 2 &&
      std::ssize(parts) == 2 * path[0].index + part) {
    const std::string_view text = value.get_ref<const std::string&>();
    const size_t space = path.size() == 1 ? text.find(' ') : std::string_view::npos;
    parts.Add(text.substr(0, space));
    if (space != std::string_view::npos) parts.Add(text.substr(space + 1));
    if (path.size() == 2 || space != std::string_view::npos) return OkStatus();
  }
  return BadInput("the merge ", path[0].index, " is no pair of tokens");
}

Status AddSetting(JsonPath path, const Json& value, Json& settings) {
  // Finding a key takes linear time.
  constexpr size_t kMostKeys = 1024;
  Json* place = &settings;
  for (const JsonStep& step : path) {
    const bool is_item = step.index >= 0;
    if (!place->is_null() && !(is_item ? place->is_array() : place->is_object()))
      return BadInput("it is not a JSON object with each key once");
    if (!is_item && place->size() > kMostKeys)
      return BadInput("'", path[0].key, "' has an object of more than ", kMostKeys, " keys");
    place = is_item ? &(*place)[step.index] : &(*place)[step.key];
  }
  *place = value;
  return OkStatus();
}

Status AddValue(JsonPath path, const Json& value, TokenizerJson& tokenizer) {
  const bool is_in_table = path.size() >= 3 && path[0].key == "model";
  if (is_in_table && path[1].key == "merges")
    return AddMerge(path.subspan(2), value, tokenizer.merge_parts);
  if (is_in_table && path[1].key == "vocab") {
    return path.size() == 3 ? AddToken(path[2].key, value, tokenizer.vocabulary)
                            : AddScoredToken(path.subspan(2), value, tokenizer);
  }
  return AddSetting(path, value, tokenizer.settings);
}

StatusOr<TokenizerJson> ParseTokenizerJson(std::string_view text) {
  TokenizerJson tokenizer;
  Status status;
  ABSL_RETURN_IF_ERROR(ScanJson(text, [&](JsonPath path, const Json& value) {
    status = AddValue(path, value, tokenizer);
    return status.ok();
  }));
  ABSL_RETURN_IF_ERROR(status);
  if (tokenizer.merge_parts.size() % 2 != 0) return BadInput("the last merge is no pair of tokens");
  return tokenizer;
}

}  // namespace

StatusOr<TokenizerJson> ReadTokenizerJson(const FileSet& files) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, files.Text(kTokenizerFile));
  return Within(ParseTokenizerJson(text), kTokenizerFile);
}

Status WithinTokenizerJson(absl::FunctionRef<Status()> read) {
  try {
    return Within(read(), kTokenizerFile);
  } catch (const Json::exception& error) {
    // The message starts with a tag, such as "[json.exception.out_of_range.403] ".
    const std::string_view message = error.what();
    return BadInput(kTokenizerFile, " is malformed: ", message.substr(message.find(' ') + 1));
  }
}

StatusOr<int32_t> TokenIdOf(const Json& id) {
  if (!id.is_number_integer() || id < 0 || id >= kMostTokenIds)
    return BadInput("its id is not from 0 to ", kMostTokenIds - 1);
  return id.get<int32_t>();
}

}  // namespace npuc

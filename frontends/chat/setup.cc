#include "frontends/chat/setup.h"

#include <algorithm>
#include <cmath>

namespace npuc {

void FileSet::Put(const std::string& name, std::string text) {
  const int64_t size = std::ssize(text);
  Put(name, Tensor::FromBytes(DType::kUint8, {size}, std::move(text)));
}

StatusOr<std::string> FileSet::Text(const std::string& name) const {
  if (!Has(name)) return "";
  const Tensor& bytes = all_.at(name);
  if (bytes.byte_size() > kLargestJsonFile)
    return BadInput(name, " has ", bytes.byte_size(), " bytes; the limit is ", kLargestJsonFile);
  std::string text(bytes.byte_size(), '\0');
  ABSL_RETURN_IF_ERROR(bytes.Read(0, WritableBytes(text)));
  return text;
}

StatusOr<Json> FileSet::Object(const std::string& name) const {
  if (!Has(name)) return Json::object();
  ABSL_ASSIGN_OR_RETURN(const std::string text, Text(name));
  return Within(ParseJsonObject(text), name);
}

void SpecialTokens::AddEnd(int64_t id) {
  if (std::ranges::count(ends, id) == 0) ends.push_back(id);
}

void SpecialTokens::WriteTo(Json& config) const {
  if (begin) config["bos_token_id"] = *begin;
  if (ends.empty()) {
    config.erase("eos_token_id");
  } else if (TokenIds(config, "eos_token_id") != ends) {
    config["eos_token_id"] = ends.size() == 1 ? Json(ends[0]) : Json(ends);
  }
  if (padding || !ends.empty()) config["pad_token_id"] = padding ? *padding : ends[0];
}

void ChatSetup::FitToVocabulary(int64_t size, std::vector<std::string>& warnings) {
  std::erase_if(tokens.ends, [&](int64_t id) {
    if (id < size) return false;
    warnings.push_back(
        StrCat("the end token ", id, " is beyond the vocabulary of ", size, ", so it is left out"));
    return true;
  });
  if (tokens.padding >= size) tokens.padding.reset();
  if (tokens.ends.empty() && files.Has(kTokenizerFile))
    warnings.emplace_back("no file names an end token, so generation stops only at its length");

  if (!sampling.contains("top_k") || !sampling["top_k"].is_number()) return;
  // To transformers, a top_k of 0 means all tokens. To onnxruntime-genai it means the best token,
  // unless there is a top_p.
  Json& top_k = sampling["top_k"];
  const bool has_top_p = std::as_const(sampling).value("top_p", Json(1)) < 1;
  if (top_k > size) top_k = size;
  if (top_k <= 0) top_k = has_top_p ? 0 : size;
}

std::vector<int64_t> TokenIds(const Json& config, std::string_view key) {
  std::vector<int64_t> ids;
  const Json* given = FindMember(config, {key});
  if (!given) return ids;
  for (const Json& each : *given) {
    // Some writers of JSON give every number a point.
    if (each.is_number() && each >= 0 && each <= INT32_MAX &&
        each == std::floor(each.get<double>()))
      ids.push_back(each.get<int64_t>());
  }
  return ids;
}

}  // namespace npuc

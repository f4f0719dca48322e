#include "frontends/chat/jinja/portable.h"

#include <ranges>

#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "frontends/chat/jinja/names.h"
#include "frontends/chat/jinja/parser.h"
#include "frontends/chat/jinja/printer.h"
#include "frontends/chat/jinja/rewriter.h"
#include "frontends/chat/jinja/scopes.h"
#include "support/text.h"
#include "support/utf8.h"
#include "weights/checksum.h"

namespace npuc::jinja {
namespace {

constexpr std::string_view kHeading = "{#- npuc rewrote the template ";
constexpr std::string_view kHelpers =
#include "frontends/helper_macros.inc"
    ;

void Prepend(Block first, Block& block) {
  block.insert(block.begin(), std::make_move_iterator(first.begin()),
               std::make_move_iterator(first.end()));
}

StatusOr<Block> ParseFile(std::string_view bytes, Faults& faults) {
  if (bytes.size() > kLongestTemplate)
    return BadInput("it is longer than ", FormatBytes(kLongestTemplate));
  ABSL_ASSIGN_OR_RETURN(const std::string text, DecodeUtf8(bytes));
  return Parse(text, faults);
}

// The runtimes know only one template.
Block ChooseByTools(Block usual, Block tool_use) {
  Block block = ParseSnippet("{% if tools is not none %}{% endif %}");
  block[0].body = std::move(tool_use);
  block[0].otherwise = std::move(usual);
  return block;
}

// Defines the variables of transformers that the template reads and a runtime leaves out.
Block DefineGlobals(const Names& free, const TemplateSource& source, Faults& faults) {
  Block block;
  const auto define = [&](const std::string& name, Expr value) {
    if (!free.contains(name)) return;
    faults.insert("globals");
    block.push_back(ParseSnippet(StrCat("{% if ", name, " is not defined %}{% endif %}")).front());
    block.back().body.push_back(Set(name, std::move(value)));
  };
  for (const char* name : {"tools", "documents"}) define(name, {Expr::Kind::kConstant, "none"});
  for (const auto& [name, text] : source.special_tokens) {
    if (name != "bos_token" && name != "eos_token") define(name, {Expr::Kind::kString, text});
  }
  if (free.contains("tools")) {
    faults.insert("tool schema");
    block.push_back(
        {Statement::Kind::kComment,
         "onnxruntime-genai passes tools on unchanged if it finds this: tool.function"});
  }
  return block;
}

// The helpers print no plain text, so theirs is only indentation.
void DropLayout(Block& block) {
  std::erase_if(block, [](const Statement& statement) {
    return statement.kind == Statement::Kind::kComment ||
           (statement.kind == Statement::Kind::kOutput &&
            statement.value.kind == Expr::Kind::kString);
  });
  for (Statement& statement : block) {
    DropLayout(statement.body);
    DropLayout(statement.otherwise);
  }
}

// A helper uses only those before it.
void LinkHelpers(Block& block) {
  Block helpers = ParseSnippet(kHelpers);
  DropLayout(helpers);
  Names used;
  const auto note = [&](const Expr& expr) { used.insert(expr.text); };
  ForEachExpr(block, note);
  for (Statement& helper : std::views::reverse(helpers)) {
    if (!used.contains(helper.kind == Statement::Kind::kMacro ? helper.text
                                                              : helper.targets[0].text))
      continue;
    Block one = {std::move(helper)};
    ForEachExpr(one, note);
    Prepend(std::move(one), block);
  }
}

}  // namespace

StatusOr<PortableTemplate> MakePortable(const TemplateSource& source) {
  PortableTemplate result{std::string(source.text)};
  if (source.text.starts_with(kHeading)) return result;
  Faults& faults = result.faults;
  ABSL_ASSIGN_OR_RETURN(Block block, ParseFile(source.text, faults));
  if (!source.tool_use.empty()) {
    ABSL_ASSIGN_OR_RETURN(Block tool_use, Within(ParseFile(source.tool_use, faults), "tool_use"));
    faults.insert("tool_use");
    block = ChooseByTools(std::move(block), std::move(tool_use));
  }
  const Names free = FreeIn(block);
  ABSL_ASSIGN_OR_RETURN(block, RewriteExpressions(block, faults, result.unsupported));
  Prepend(DefineGlobals(free, source, faults), block);
  LinkHelpers(block);
  SeparateScopes(block, faults);
  const std::string text = Print(block, faults);
  if (faults.empty()) return result;
  result.text =
      StrCat(kHeading, ChecksumOfSource(source.text),
             " to mean the same in every runtime. Their faults: ", absl::StrJoin(faults, ", "),
             ". #}\n", text);
  return result;
}

std::string ChecksumOfSource(std::string_view text) {
  if (!absl::ConsumePrefix(&text, kHeading)) return Checksum(AsBytes(text));
  return std::string(text.substr(0, text.find(' ')));
}

}  // namespace npuc::jinja

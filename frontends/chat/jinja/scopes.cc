#include "frontends/chat/jinja/scopes.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "frontends/chat/jinja/builtins.h"
#include "frontends/chat/jinja/names.h"
#include "frontends/chat/jinja/parser.h"

namespace npuc::jinja {
namespace {

class ScopeSeparator {
 public:
  ScopeSeparator(Block& root, Faults& faults) : root_(root), faults_(faults) {
    ForEachExpr(root, [&](const Expr& expr) { taken_.insert(expr.text); });
  }

  void Run() && {
    ForEachStatement(root_, [&](const Statement& statement) {
      if (statement.kind != Statement::Kind::kMacro) return;
      for (const std::string& name : TargetsOf(statement)) {
        if (!parameters_[statement.text].contains(name))
          parameters_[statement.text][name] = Fresh(name);
      }
    });
    Names visible = FreeIn(root_);
    visible.merge(AssignedIn(root_));
    Separate(root_, visible);
    UncoverFilters();
  }

 private:
  std::string Fresh(std::string_view stem) {
    std::string name;
    do {
      name = absl::StrCat(stem, "_", ++count_);
    } while (taken_.contains(name));
    return name;
  }

  // `visible` are the variables of the block's scope and of those around it.
  void Separate(Block& block, const Names& visible) {
    Block result;
    for (Statement& statement : block) {
      RenameKeywords(statement.value);
      RenameKeywords(statement.filter);
      if (statement.kind == Statement::Kind::kFor) {
        SeparateLoop(statement, visible, result);
      } else if (statement.kind == Statement::Kind::kMacro) {
        SeparateBody(statement, visible);
        GiveFrame(statement);
      } else {
        Separate(statement.body, visible);
      }
      Separate(statement.otherwise, visible);
      result.push_back(std::move(statement));
    }
    block = std::move(result);
  }

  void SeparateBody(Statement& statement, Names visible) {
    visible.merge(TargetsOf(statement));
    visible.merge(AssignedIn(statement.body));
    Separate(statement.body, visible);
  }

  // Appends to `before` the statements that must precede the loop.
  void SeparateLoop(Statement& loop, const Names& visible, Block& before) {
    for (Expr& target : loop.targets) {
      if (!visible.contains(target.text)) continue;
      faults_.insert("loop scope");
      const std::string old = std::exchange(target.text, Fresh(target.text));
      Rename(old, target.text, loop.filter);
      Rename(old, target.text, loop.body);
    }
    const Names carried = FreeIn(loop.body, TargetsOf(loop));
    SeparateBody(loop, visible);
    for (const std::string& name : AssignedIn(loop.body)) {
      if (!carried.contains(name)) continue;
      faults_.insert("loop scope");
      const std::string outer = Fresh(name);
      before.push_back(Set(outer, Name(name)));
      loop.body.insert(loop.body.begin(), Set(name, Name(outer)));
    }
  }

  // A loop has a scope of its own. So the body becomes a loop that runs once, and that first copies
  // the arguments from global names that nothing else uses.
  void GiveFrame(Statement& macro) {
    faults_.insert("macro scope");
    Statement frame = ParseSnippet("{% for npuc_frame in [0] %}{% endfor %}").front();
    for (Expr& parameter : macro.targets) {
      const std::string& global = parameters_[macro.text][parameter.text];
      frame.body.push_back(Set(parameter.text, Name(global)));
      // Without a default, an omitted argument would be that of the last call.
      Expr fallback = parameter.operands.empty() ? Name(kUndefinedName) : parameter.operands[0];
      for (const auto& [from, to] : parameters_[macro.text]) Rename(from, to, fallback);
      parameter = {Expr::Kind::kKeyword, global, {std::move(fallback)}};
    }
    std::ranges::move(macro.body, std::back_inserter(frame.body));
    macro.body.clear();
    macro.body.push_back(std::move(frame));
  }

  void RenameKeywords(Expr& expr) {
    const auto macro =
        expr.kind == Expr::Kind::kCall ? parameters_.find(expr.text) : parameters_.end();
    for (Expr& operand : expr.operands) {
      if (macro != parameters_.end() && operand.kind == Expr::Kind::kKeyword &&
          macro->second.contains(operand.text))
        operand.text = macro->second[operand.text];
      RenameKeywords(operand);
    }
  }

  void UncoverFilters() {
    Names assigned;
    ForEachStatement(root_, [&](const Statement& statement) {
      assigned.merge(TargetsOf(statement));
      if (statement.kind == Statement::Kind::kMacro) assigned.insert(statement.text);
    });
    for (const std::string& name : assigned) {
      if (!IsReserved(name)) continue;
      faults_.insert("reserved name");
      Rename(name, Fresh(name), root_);
    }
  }

  Block& root_;
  Faults& faults_;
  Names taken_;
  int count_ = 0;
  // The new name of each parameter of each macro.
  std::map<std::string, std::map<std::string, std::string>> parameters_;
};

}  // namespace

void SeparateScopes(Block& block, Faults& faults) { ScopeSeparator(block, faults).Run(); }

}  // namespace npuc::jinja

// The com.ryzenai operators. docs/4-reference/operators.md gives their operands and their meaning.
#pragma once

#include <memory>

#include "targets/ryzenai/op_library/host.h"

namespace npuc::ops {

std::unique_ptr<Operator> MakeCastAvx(const NodeInfo& node);
std::unique_ptr<Operator> MakeGqo(const NodeInfo& node);
std::unique_ptr<Operator> MakeMatMul(const NodeInfo& node);
std::unique_ptr<Operator> MakeQMoE(const NodeInfo& node);
std::unique_ptr<Operator> MakeSslrn(const NodeInfo& node);
std::unique_ptr<Operator> MakeSlrn(const NodeInfo& node);
std::unique_ptr<Operator> MakeSsgmlp(const NodeInfo& node);
std::unique_ptr<Operator> MakeSsmlp(const NodeInfo& node);

}  // namespace npuc::ops

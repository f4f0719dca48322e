// RmsNorm(x), with x of rank 4 or more  ->  Reshape(RmsNorm(Reshape(x, [1, -1, width])))
//
// The provider accepts such a norm, and gets it wrong.
#include "ir/decoder_forms.h"
#include "targets/qnn/passes/passes.h"

namespace npuc::qnn {
namespace {

bool FlattenNorm(Node& node, PassContext& context) {
  const op::RmsNorm norm(node);
  Value* x = norm.x();
  if (x->type.rank() <= 3 || !norm.is_over_last_axis() || !x->type.dim(-1).is_static())
    return false;
  Ints dims;
  for (const Dim& dim : *x->type.shape) dims.push_back(dim.is_static() ? dim.size() : -1);
  // The batch is 1, whatever its type says.
  if (dims[0] == -1 && std::ranges::count(dims, -1) > 1) dims[0] = 1;
  if (std::ranges::count(dims, -1) > 1) return false;
  GraphBuilder builder = BuilderAfter(node, context);
  Value* normed =
      AddRmsNorm(builder, builder.Reshape(x, {1, -1, dims.back()}), norm.gain(), norm.epsilon());
  ReplaceAndSweep(*norm.y(), *builder.Reshape(normed, dims));
  return true;
}

const Registered kPass({std::string(kNorms),
                        "For qnn: gives each RMS norm three axes",
                        {ForEach("", op::RmsNorm::kInfo.name, FlattenNorm)},
                        npuc::Stage::kFixed});

}  // namespace
}  // namespace npuc::qnn

#include "targets/coreml/checks/to_onnx.h"
#include "targets/coreml/mil/reader.h"
#include "tests/fuzz/targets.h"

namespace npuc::fuzz {
namespace {

Status Program(std::string_view input, const fs::path& folder) {
  const auto [program, blobs] = Parts(input);
  ABSL_RETURN_IF_ERROR(Put(folder / "weight.bin", blobs, kMiB));
  ABSL_ASSIGN_OR_RETURN(const auto file, File::Open(folder / "weight.bin"));
  ABSL_ASSIGN_OR_RETURN(const mil::Program functions, mil::Parse(program, file));
  for (const mil::Function& function : functions)
    ABSL_RETURN_IF_ERROR(coreml::ToOnnx({{function.shapes.data()}}, 1, /*rounds=*/true).status());
  return OkStatus();
}

const Registered kTargets({{"coreml", Program}});

}  // namespace
}  // namespace npuc::fuzz

#include "targets/openvino/bundle.h"
#include "tests/fuzz/targets.h"

namespace npuc::fuzz {
namespace {

Status Ir(std::string_view input, const fs::path& folder) {
  const auto [xml, constants] = Parts(input);
  ABSL_RETURN_IF_ERROR(Put(folder / "model.bin", constants, kMiB));
  ABSL_ASSIGN_OR_RETURN(const auto file, File::Open(folder / "model.bin"));
  return openvino::Bundle::Read(xml, file, {}).status();
}

const Registered kTargets({{"openvino", Ir}});

}  // namespace
}  // namespace npuc::fuzz

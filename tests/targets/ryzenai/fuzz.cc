#include "targets/ryzenai/bins/txn_format.h"
#include "targets/ryzenai/bins/txn_library.h"
#include "targets/ryzenai/layout/weight_header.h"
#include "targets/ryzenai/op_library/weight_file.h"
#include "tests/fuzz/targets.h"

namespace npuc::fuzz {
namespace {

using namespace ryzenai;

Status Library(std::string_view input, const fs::path& folder) {
  CheckTransaction(AsBytes(input)).IgnoreError();
  const std::array paths = {folder / "library"};
  ABSL_RETURN_IF_ERROR(Put(paths[0], input));
  ABSL_ASSIGN_OR_RETURN(const TxnLibrary library, TxnLibrary::Open(paths));
  for (const auto& [key, bin] : library.bins()) {
    if (bin.read) ABSL_RETURN_IF_ERROR(bin.read().status());
  }
  return library.Catalog(nullptr).status();
}

// The operator library has a reader of its own.
Status Header(std::string_view input, const fs::path& folder) {
  ABSL_RETURN_IF_ERROR(Put(folder / "model.pb.bin", input));
  ABSL_RETURN_IF_ERROR(Put(folder / "model.bin", "", kMiB));
  try {
    const auto file = ops::WeightFile::Open(folder / "model.pb.bin");
    file->TensorsOf(file->last_operator(), "MatMulNBits");
  } catch (const std::runtime_error& refusal) {
    ParseWeightHeader(std::string(input)).IgnoreError();
    return BadInput(refusal.what());
  }
  return ParseWeightHeader(std::string(input)).status();
}

const Registered kTargets({{"library", Library}, {"header", Header}});

}  // namespace
}  // namespace npuc::fuzz

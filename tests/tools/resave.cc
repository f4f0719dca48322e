// Loads each model, infers its types and saves it to MODEL.out/model.onnx, for tests that compare
// the two with the onnx package. Prints a line for each model that fails.
#include <iostream>

#include "ir/infer_types.h"
#include "ir/onnx/reader.h"
#include "ir/onnx/writer.h"
#include "ir/verifier.h"
#include "weights/file_writer.h"

namespace npuc {
namespace {

Status Resave(const std::string& path) {
  ABSL_ASSIGN_OR_RETURN(Model model, LoadOnnx(path));
  ABSL_RETURN_IF_ERROR(InferTypes(model));
  ABSL_RETURN_IF_ERROR(Verify(model));
  FileLayout data("model.onnx.data");
  ABSL_ASSIGN_OR_RETURN(std::string bytes, SerializeOnnx(model, data));
  const std::array files = {FileLayout::OfBytes("model.onnx", std::move(bytes)), data};
  return WriteFiles(path + ".out", files).status();
}

}  // namespace
}  // namespace npuc

int main(int argc, char** argv) {
  int failures = 0;
  for (const char* path : std::span(argv, argc).subspan(1)) {
    if (const absl::Status status = npuc::Resave(path); !status.ok()) {
      std::cout << path << ": " << status.message() << '\n';
      ++failures;
    }
  }
  return failures == 0 ? 0 : 1;
}

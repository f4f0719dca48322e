#include "weights/file_writer.h"

#include "tests/testing/testing.h"
#include "weights/checksum.h"

namespace npuc::testing {
namespace {

TEST_CASE("files and checksums do not depend on the number of threads") {
  FileLayout layout("nested/file.bin");
  std::string expected;
  for (const int64_t size : {5, 0, 9'000'001, 300, 8'000'000}) {
    const std::string bytes = SeededBytes(size, size);
    expected.resize(layout.Append("t", Tensor::FromBytes(DType::kUint8, {size}, bytes), 4096));
    expected += bytes;
  }
  for (const int threads : {1, 2, 8}) {
    const auto folder = Must(TempFolder::Create());
    uint64_t last_done = 0;
    const auto written = Must(WriteFiles(folder->path(), {&layout, 1}, threads,
                                         [&](uint64_t done, uint64_t) { last_done = done; }));
    CHECK((Must(ReadFile(folder->path() / layout.path(), UINT64_MAX)) == expected));
    CHECK(written[0].checksum == Checksum(AsBytes(expected)));
    CHECK(last_done == expected.size());
  }
}

TEST_CASE("a source that shrinks is an error that names the tensor") {
  const auto folder = Must(TempFolder::Create());
  const FileLayout source = FileLayout::OfBytes("source", std::string(5000, 'x'));
  Must(WriteFiles(folder->path(), {&source, 1}));
  FileLayout copy("copy");
  copy.Append(
      "w", Tensor::FromFile(DType::kUint8, {5000}, Must(File::Open(folder->path() / "source")), 0));
  fs::resize_file(folder->path() / "source", 4999);

  const Status status = WriteFiles(folder->path(), {&copy, 1}).status();
  CHECK(absl::IsInvalidArgument(status));
  CHECK(status.message().starts_with("tensor 'w': "));
  CHECK(status.message().ends_with("it had 5000 bytes when it was opened"));
}

}  // namespace
}  // namespace npuc::testing

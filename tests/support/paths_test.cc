#include "support/paths.h"

#include <thread>

#include "support/markup.h"
#include "support/os/locks.h"
#include "support/staged_folder.h"
#include "tests/testing/testing.h"

namespace npuc::testing {
namespace {

TEST_CASE("a path's text is UTF-8, and keeps bytes that are not") {
  CHECK(PathText(fs::path(u8"модели/é.onnx")) == "модели/é.onnx");
  std::string bytes;
  for (int byte = 1; byte < 256; ++byte) bytes += static_cast<char>(byte);
  // A name on Windows is UTF-16.
  if (ThisSystem() == System::kWindows) return;
  CHECK(PathText(PathFromText(bytes)) == bytes);
}

TEST_CASE("on Windows, a path must not name a device, a stream or another file") {
  for (const char* path :
       {"nul", "a/CON.txt", "com1", "Aux .bin", "model.bin:stream", "model.bin.", "a /b", "a?"}) {
    CHECK_FALSE(StaysInside(path, System::kWindows));
    CHECK(StaysInside(path, System::kLinux));
  }
  for (const char* path : {"/etc/passwd", "\\Windows", "C:x", "\\\\host\\share", "a/../../b"})
    CHECK_FALSE(StaysInside(path, System::kWindows));
  for (const char* path : {"null", "./a/console.bin", "com10", ".hidden", "模型/a b.bin"})
    CHECK(StaysInside(path, System::kWindows));
}

TEST_CASE("a hint is quoted as the system's shells take it") {
  CHECK(ShellWord("it's here", System::kLinux) == R"('it'\''s here')");
  CHECK(ShellWord("C:/it's here", System::kWindows) == R"("C:/it's here")");
  CHECK(ShellWord("it's $HOME", System::kWindows) == "'it''s $HOME'");
  const std::string argument = R"(a\b \"c\)";
  const std::string quoted = R"("a\b \\\"c\\")";
  CHECK(WindowsArgument(argument) == quoted);
}

TEST_CASE("a file is replaced although another program has it open for a moment") {
  const auto folder = TempFolder::Create().value();
  const fs::path path = folder->path() / "file";
  REQUIRE(WriteFileAtomically(path, "old").ok());
  const std::jthread scanner([file = File::Open(path).value()]() mutable {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    file.reset();
  });
  REQUIRE(WriteFileAtomically(path, "new").ok());
  CHECK(ReadFile(path, 3).value() == "new");
}

TEST_CASE("a folder's lock excludes a second, also after a rename") {
  const auto folder = TempFolder::Create().value();
  fs::create_directory(folder->path() / "a");
  auto lock = Lock::TryFolder(folder->path() / "a").value();
  REQUIRE(lock);
  fs::rename(folder->path() / "a", folder->path() / "b");
  CHECK_FALSE(Lock::TryFolder(folder->path() / "a").value());
  CHECK_FALSE(Lock::TryFolder(folder->path() / "b").value());
  lock.reset();
  CHECK(Lock::TryFolder(folder->path() / "b").value());
}

}  // namespace
}  // namespace npuc::testing

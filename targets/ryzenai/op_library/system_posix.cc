#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

#include "targets/ryzenai/op_library/system.h"

namespace npuc::ops {

MappedFile::MappedFile(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct stat info{};
  bool ok = descriptor >= 0 && fstat(descriptor, &info) == 0;
  if (ok && info.st_size > 0) {
    size_ = info.st_size;
    data_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor, 0);
    ok = data_ != MAP_FAILED;
  }
  const int error = errno;
  if (descriptor >= 0) close(descriptor);
  if (!ok) throw std::system_error(error, std::generic_category(), "cannot read " + path.string());
}

MappedFile::~MappedFile() {
  if (data_) munmap(data_, size_);
}

std::filesystem::path LibraryFolder() {
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(&LibraryFolder), &info);
  return std::filesystem::absolute(info.dli_fname).parent_path();
}

}  // namespace npuc::ops

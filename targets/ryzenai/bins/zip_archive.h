#pragma once

#include <functional>
#include <vector>

#include "support/system.h"

struct zip;

namespace npuc::ryzenai {

// An open zip file. Not for use from several threads.
class ZipReader {
 public:
  static StatusOr<std::shared_ptr<const ZipReader>> Open(const fs::path& path);

  ZipReader(const ZipReader&) = delete;
  ZipReader& operator=(const ZipReader&) = delete;
  ~ZipReader();

  std::vector<std::string> Names() const;
  StatusOr<std::string> Read(size_t index, uint64_t limit) const;

 private:
  explicit ZipReader(zip* archive) : archive_(archive) {}

  zip* archive_;
};

struct ZipMember {
  std::string name;
  std::function<StatusOr<std::string>()> read;
};

// Stores the members uncompressed and with a fixed date, so the same members give the same file. A
// single member is in memory at a time. `members` must not be empty.
Status WriteZip(const fs::path& path, std::span<const ZipMember> members);

}  // namespace npuc::ryzenai

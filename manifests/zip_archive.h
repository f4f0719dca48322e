#pragma once

#include <functional>
#include <vector>

#include "support/system.h"

struct zip;

namespace npuc {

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

// Stores the members as they are, with a fixed date, so the same members give the same file. Only
// one of them is in memory at a time. There must be at least one.
Status WriteZip(const fs::path& path, std::span<const ZipMember> members);

}  // namespace npuc

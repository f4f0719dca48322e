#include "targets/ryzenai/bins/zip_archive.h"

#include <zip.h>

#include <array>
#include <cstring>
#include <deque>
#include <utility>

#include "support/paths.h"

namespace npuc::ryzenai {
namespace {

constexpr zip_uint16_t kFirstDosDate = 1 << 5 | 1;  // 1980-01-01

std::string ErrorText(int code) {
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  std::string text = zip_error_strerror(&error);
  zip_error_fini(&error);
  return text;
}

// libzip pulls each member's bytes when the archive is closed.
struct LazyMember {
  const ZipMember& member;
  uint64_t size;
  Status& failure;
  std::string bytes = {};
  size_t position = 0;

  static zip_int64_t Serve(void* state, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    return static_cast<LazyMember*>(state)->Handle(data, length, command);
  }

  zip_int64_t Handle(void* data, zip_uint64_t length, zip_source_cmd_t command) {
    switch (command) {
      case ZIP_SOURCE_OPEN: {
        StatusOr<std::string> read = member.read();
        failure.Update(read.status());
        bytes = std::move(read).value_or("");
        position = 0;
        return failure.ok() ? 0 : -1;
      }
      case ZIP_SOURCE_READ: {
        const size_t count = bytes.copy(static_cast<char*>(data), length, position);
        position += count;
        return static_cast<zip_int64_t>(count);
      }
      case ZIP_SOURCE_CLOSE:
        std::string().swap(bytes);
        return 0;
      case ZIP_SOURCE_STAT: {
        auto* stat = static_cast<zip_stat_t*>(data);
        stat->size = size;
        stat->valid |= ZIP_STAT_SIZE;
        return sizeof *stat;
      }
      case ZIP_SOURCE_ERROR:
        std::memcpy(data, std::array{ZIP_ER_READ, 0}.data(), 2 * sizeof(int));
        return 2 * sizeof(int);
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_READABLE;
      default:
        return 0;
    }
  }
};

bool Add(zip_t* archive, LazyMember& lazy) {
  zip_source_t* source = zip_source_function(archive, LazyMember::Serve, &lazy);
  const zip_int64_t index =
      source ? zip_file_add(archive, lazy.member.name.c_str(), source, 0) : -1;
  if (index < 0) zip_source_free(source);
  return index >= 0 && zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
         zip_file_set_dostime(archive, index, 0, kFirstDosDate, 0) == 0;
}

}  // namespace

StatusOr<std::shared_ptr<const ZipReader>> ZipReader::Open(const fs::path& path) {
  int code = 0;
  zip_t* archive = zip_open(PathText(path).c_str(), ZIP_RDONLY, &code);
  if (!archive) return BadInput("cannot read it as a zip file: ", ErrorText(code));
  return std::shared_ptr<const ZipReader>(new ZipReader(archive));
}

ZipReader::~ZipReader() { zip_discard(archive_); }

std::vector<std::string> ZipReader::Names() const {
  std::vector<std::string> names(zip_get_num_entries(archive_, 0));
  for (size_t index = 0; index < names.size(); ++index) {
    if (const char* name = zip_get_name(archive_, index, 0)) names[index] = name;
  }
  return names;
}

StatusOr<std::string> ZipReader::Read(size_t index, uint64_t limit) const {
  zip_stat_t stat;
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(archive_, index, 0),
                                                               zip_fclose);
  if (!file || zip_stat_index(archive_, index, 0, &stat) != 0) {
    return BadInput(zip_strerror(archive_));
  }
  if (stat.size > limit) return BadInput("it has ", stat.size, " bytes; the limit is ", limit);
  // Reading on past the end makes libzip check the CRC.
  std::string bytes(stat.size, '\0');
  char beyond = 0;
  if (!std::cmp_equal(zip_fread(file.get(), bytes.data(), bytes.size()), stat.size) ||
      zip_fread(file.get(), &beyond, 1) != 0) {
    return BadInput("it is damaged in the zip file: ", zip_file_strerror(file.get()));
  }
  return bytes;
}

Status WriteZip(const fs::path& path, std::span<const ZipMember> members) {
  // Sizes that are known beforehand spare the archive its 64-bit extensions.
  Status failure;
  std::deque<LazyMember> lazies;
  for (const ZipMember& member : members) {
    ABSL_ASSIGN_OR_RETURN(const std::string bytes, member.read());
    lazies.push_back({member, bytes.size(), failure});
  }
  int code = 0;
  zip_t* archive = zip_open(PathText(path).c_str(), ZIP_CREATE | ZIP_EXCL, &code);
  if (!archive) return SystemFailure("cannot create ", PathText(path), ": ", ErrorText(code));
  bool ok = true;
  for (LazyMember& lazy : lazies) ok = ok && Add(archive, lazy);
  if (ok && zip_close(archive) == 0) return OkStatus();
  failure.Update(SystemFailure("cannot write ", PathText(path), ": ", zip_strerror(archive)));
  zip_discard(archive);
  return failure;
}

}  // namespace npuc::ryzenai

// One commit of a repository, in the cache that npuc shares with the hub's own client:
//
//   models--OWNER--NAME/blobs/ETAG              a file's content
//                       snapshots/COMMIT/PATH   a link to its blob, or without links the content
//                       itself refs/REVISION           the commit that the revision last stood for
//                       .no_exist/COMMIT/PATH   marks a file that the commit does not have
//                       trees/COMMIT.json       the commit's files, if that client has listed them
#pragma once

#include "frontends/hub/client.h"

namespace npuc::hub {

// Any command may download, at any depth, so the program says once whom to tell.
struct Observer {
  std::function<void(std::string_view file, uint64_t done, uint64_t total)> progress;
  Client::Log log;
};
void ObserveDownloads(Observer observer);

class Snapshot {
 public:
  // Offline, or in an outage, the snapshot has just the files that the cache holds.
  static StatusOr<Snapshot> Open(const Name& name);

  const std::string& commit() const { return listing_.commit; }
  fs::path folder() const { return root_ / "snapshots" / commit(); }

  // Paths are from the repository's root.
  bool Has(const std::string& file) const;
  // The names of the files right in a folder, sorted. Empty for the root.
  std::vector<std::string> FilesIn(const std::string& folder) const;

  // Brings the file into folder(), unless it is there. A file that the repository lacks is left to
  // its reader to miss.
  Status Fetch(const std::string& file, uint64_t limit = UINT64_MAX) const;

  // Whether the repository may have a file that the snapshot lacks, which can happen only offline.
  // Online, the cache is told of an absent file, so that it knows the answer later.
  bool MayMiss(const std::string& file) const;

  // Makes the revision stand for this commit offline. Until then, an earlier snapshot serves.
  Status Finish() const;

 private:
  Status ListCached();

  std::string revision_;
  fs::path root_;
  bool makes_links_ = true;
  Listing listing_;
  // Null offline.
  std::unique_ptr<Client> client_;
};

}  // namespace npuc::hub

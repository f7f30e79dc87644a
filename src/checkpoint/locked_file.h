// A file that one process holds at a time, and whose writes reach the disk.
#pragma once

#include <string>

#include "support/matrix.h"

namespace bayesgpu {

// The system drops the lock when the process ends, however it ends. Failures are std::system_error.
class LockedFile {
 public:
  // Creates the file if there is none. The error is `device_or_resource_busy` if it is held, and
  // `invalid_argument` if it is no ordinary file.
  explicit LockedFile(const std::string& path);
  ~LockedFile();
  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;

  bool is_at(const std::string& path) const;  // false once it was deleted or moved
  size_t size() const;
  void read(size_t offset, void* bytes, size_t count) const;
  void write(size_t offset, const void* bytes, size_t count) const;
  void truncate(size_t size) const;
  void sync() const;

 private:
  int descriptor_ = -1;
};

}  // namespace bayesgpu

#include "checkpoint/locked_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <system_error>

#ifdef _WIN32
#include <io.h>
#include <share.h>
#include <windows.h>
#else
#include <sys/file.h>
#include <unistd.h>
#endif

namespace bayesgpu {
namespace {

constexpr size_t kLargestTransfer = size_t{1} << 30;

[[noreturn]] void fail_with(int code) { throw std::system_error(code, std::generic_category()); }

template <class Result>
Result checked(Result result) {
  if (result < 0) fail_with(errno);
  return result;
}

// `move(done, count)` transfers some of what is left, as read() and write() do.
template <class Move>
void transfer_all(size_t count, Move move) {
  for (size_t done = 0; done < count;) {
    const auto moved = move(done, std::min(count - done, kLargestTransfer));
    if (moved < 0 && errno == EINTR) continue;
    if (checked(moved) == 0) fail_with(EIO);
    done += static_cast<size_t>(moved);
  }
}

}  // namespace

#ifdef _WIN32

LockedFile::LockedFile(const std::string& path) {
  const int code =
      _sopen_s(&descriptor_, path.c_str(), _O_RDWR | _O_CREAT | _O_BINARY | _O_NOINHERIT,
               _SH_DENYWR, _S_IREAD | _S_IWRITE);
  if (code != 0) fail_with(GetLastError() == ERROR_SHARING_VIOLATION ? EBUSY : code);
  struct _stat64 status {};
  if (_fstat64(descriptor_, &status) == 0 && (status.st_mode & _S_IFREG) != 0) return;
  _close(descriptor_);
  fail_with(EINVAL);
}

LockedFile::~LockedFile() { _close(descriptor_); }

// Windows lets nobody delete or move a file that was opened so.
bool LockedFile::is_at(const std::string& /*path*/) const { return true; }

size_t LockedFile::size() const {
  return static_cast<size_t>(checked(_filelengthi64(descriptor_)));
}

void LockedFile::read(size_t offset, void* bytes, size_t count) const {
  checked(_lseeki64(descriptor_, static_cast<int64_t>(offset), SEEK_SET));
  transfer_all(count, [&](size_t done, size_t some) {
    return _read(descriptor_, static_cast<char*>(bytes) + done, static_cast<unsigned>(some));
  });
}

void LockedFile::write(size_t offset, const void* bytes, size_t count) const {
  checked(_lseeki64(descriptor_, static_cast<int64_t>(offset), SEEK_SET));
  transfer_all(count, [&](size_t done, size_t some) {
    return _write(descriptor_, static_cast<const char*>(bytes) + done, static_cast<unsigned>(some));
  });
}

void LockedFile::truncate(size_t size) const {
  if (const int code = _chsize_s(descriptor_, static_cast<int64_t>(size))) fail_with(code);
}

void LockedFile::sync() const { checked(_commit(descriptor_)); }

#else

namespace {

// So that a new file's name outlasts a power cut too. Not every file system can.
void sync_folder_of(const std::string& path) {
  const std::string folder = path.substr(0, path.find_last_of('/') + 1) + ".";
  const int descriptor = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

}  // namespace

LockedFile::LockedFile(const std::string& path)
    : descriptor_(checked(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666))) {
  struct stat status {};
  const bool ordinary = fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode);
  // A file system without locks, as some clusters have, gives another error and is still of use.
  if (!ordinary || (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)) {
    close(descriptor_);
    fail_with(ordinary ? EBUSY : EINVAL);
  }
  sync_folder_of(path);
}

LockedFile::~LockedFile() { close(descriptor_); }

bool LockedFile::is_at(const std::string& path) const {
  struct stat own {};
  struct stat there {};
  return fstat(descriptor_, &own) == 0 && stat(path.c_str(), &there) == 0 &&
         own.st_dev == there.st_dev && own.st_ino == there.st_ino;
}

size_t LockedFile::size() const {
  return static_cast<size_t>(checked(lseek(descriptor_, 0, SEEK_END)));
}

void LockedFile::read(size_t offset, void* bytes, size_t count) const {
  transfer_all(count, [&](size_t done, size_t some) {
    return pread(descriptor_, static_cast<char*>(bytes) + done, some,
                 static_cast<off_t>(offset + done));
  });
}

void LockedFile::write(size_t offset, const void* bytes, size_t count) const {
  transfer_all(count, [&](size_t done, size_t some) {
    return pwrite(descriptor_, static_cast<const char*>(bytes) + done, some,
                  static_cast<off_t>(offset + done));
  });
}

void LockedFile::truncate(size_t size) const {
  checked(ftruncate(descriptor_, static_cast<off_t>(size)));
}

void LockedFile::sync() const {
#ifdef F_FULLFSYNC  // macOS's fsync() leaves the data in the drive's cache
  if (fcntl(descriptor_, F_FULLFSYNC) == 0) return;
#endif
  checked(fsync(descriptor_));
}

#endif

}  // namespace bayesgpu

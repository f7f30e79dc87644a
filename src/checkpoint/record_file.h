// A file that grows by whole records, each of which counts only if it and all before it are intact.
// docs/formats.md has the layout.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "checkpoint/locked_file.h"
#include "support/archive.h"

namespace bayesgpu {

// Of a new file. The formats differ only in their first record, which R reads.
constexpr uint64_t kCheckpointFormat = 2;

class RecordFile {
 public:
  // The end of a record.
  struct Mark {
    size_t offset = 0;
    uint64_t checksum = 0;
  };

  // Throws FormatError if it holds something else. Only append() and rewind() change the file.
  explicit RecordFile(const std::string& path);

  // Nothing at the end, at a record that was cut short, or at one that is damaged().
  std::optional<Bytes> next();
  bool damaged() const { return damaged_; }

  // Goes after the last record that was read or written, in place of whatever is there. If it
  // throws std::system_error, the earlier records stand and it may be tried again.
  void append(const Bytes& record);

  Mark mark() const { return mark_; }
  uint64_t format() const { return format_; }

  // Writes the file again if it was deleted or moved. Throws std::system_error, also if its path
  // now holds something else.
  void restore();

  // Drops what follows: at once if the disk allows, and else at the next append().
  void rewind(Mark mark);

 private:
  void drop_rest() const;

  std::string path_;
  std::unique_ptr<LockedFile> file_;
  uint64_t format_ = kCheckpointFormat;
  Mark mark_;
  bool damaged_ = false;
};

}  // namespace bayesgpu

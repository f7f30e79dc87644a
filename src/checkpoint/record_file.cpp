#include "checkpoint/record_file.h"

#include <algorithm>
#include <array>
#include <system_error>
#include <utility>

#include "support/hash.h"

namespace bayesgpu {
namespace {

constexpr size_t kCopiedAtOnce = size_t{1} << 24;

// As in PNG, the ends show a file that was copied as text.
struct FileHeader {
  std::array<char, 16> magic = {'\x89', 'b', 'a', 'y', 'e', 's',  'g',  'p',
                                'u',    ' ', 'r', 'u', 'n', '\r', '\n', '\x1a'};
  uint64_t format = kCheckpointFormat;
};

// With a check of its own, a length that is wrong cannot pass for a record that was cut short.
struct RecordHeader {
  uint64_t length;
  uint64_t length_check;
  uint64_t checksum;
};

}  // namespace

RecordFile::RecordFile(const std::string& path)
    : path_(path), file_(std::make_unique<LockedFile>(path)) {
  FileHeader found;
  const size_t length = std::min(file_->size(), sizeof found);
  file_->read(0, &found, length);
  if (found.magic != FileHeader().magic) throw FormatError("it holds something else");
  if (found.format == 0 || found.format > kCheckpointFormat) {
    throw FormatError("it is damaged, or a newer bayesgpu wrote it");
  }
  if (length < sizeof found) return;
  mark_.offset = length;
  format_ = found.format;
}

// The open file keeps its bytes, though it has lost its name.
void RecordFile::restore() {
  if (file_->is_at(path_)) return;
  auto fresh = std::make_unique<LockedFile>(path_);
  if (fresh->size() > 0) throw std::system_error(std::make_error_code(std::errc::file_exists));
  Bytes part(std::min(mark_.offset, kCopiedAtOnce));
  try {
    for (size_t done = 0; done < mark_.offset; done += part.size()) {
      const size_t count = std::min(part.size(), mark_.offset - done);
      file_->read(done, part.data(), count);
      fresh->write(done, part.data(), count);
    }
    fresh->sync();
  } catch (const std::system_error&) {
    fresh->truncate(0);
    throw;
  }
  file_ = std::move(fresh);
}

std::optional<Bytes> RecordFile::next() {
  RecordHeader header{};
  const size_t start = mark_.offset + sizeof header;
  const size_t size = file_->size();
  if (mark_.offset == 0 || size < start) return std::nullopt;
  file_->read(mark_.offset, &header, sizeof header);
  damaged_ = header.length_check != hash_word(mark_.checksum, header.length);
  if (damaged_ || header.length > size - start) return std::nullopt;
  Bytes record(header.length);
  file_->read(start, record.data(), record.size());
  damaged_ = header.checksum != hash_bytes(mark_.checksum, record.data(), record.size());
  if (damaged_) return std::nullopt;
  mark_ = {start + record.size(), header.checksum};
  return record;
}

void RecordFile::append(const Bytes& record) {
  const RecordHeader header{record.size(), hash_word(mark_.checksum, record.size()),
                            hash_bytes(mark_.checksum, record.data(), record.size())};
  const size_t offset = std::max(mark_.offset, sizeof(FileHeader));
  drop_rest();
  try {
    const FileHeader first;
    if (mark_.offset <= sizeof first) file_->write(0, &first, sizeof first);
    file_->write(offset, &header, sizeof header);
    file_->write(offset + sizeof header, record.data(), record.size());
    file_->sync();
  } catch (const std::system_error&) {
    rewind(mark_);  // a full disk gets its last bytes back
    throw;
  }
  mark_ = {offset + sizeof header + record.size(), header.checksum};
}

void RecordFile::rewind(Mark mark) {
  mark_ = mark;
  try {
    drop_rest();
  } catch (const std::system_error&) {
    return;
  }
}

void RecordFile::drop_rest() const {
  if (file_->size() == mark_.offset) return;
  file_->truncate(mark_.offset);
  file_->sync();
}

}  // namespace bayesgpu

#include "server/features/persistence/snapshot_header.hpp"

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>

#include "server/features/persistence/file_source.hpp"
#include "storage/rdb/crc64.hpp"
#include "storage/rdb/reader.hpp"
#include "storage/rdb/writer.hpp"

namespace inlay::detail {
namespace {

constexpr std::size_t kChecksumSize = 8;
constexpr std::size_t kCopyStep = 64 << 10;
// The tag of an auxiliary field, then its name and its value, each after its length.
constexpr std::string_view kBackupField = "\372\014inlay-backup\003yes";

}  // namespace

AuxFields read_aux_fields(File& file) {
  AuxFields fields;
  const ByteSource source = file_source(file);
  RdbReader in(source);
  try {
    if (!starts_like_snapshot(in.raw(kRdbHeaderSize))) return fields;
    while (in.tag() == RdbTag::aux) {
      std::string name(in.string());
      fields.emplace(std::move(name), in.string());
    }
  } catch (const RdbError&) {
    // Whoever loads the file reports that.
  }
  return fields;
}

void copy_as_backup(File& snapshot, StagedFile& copy) {
  const ByteSource source = file_source(snapshot);
  RdbReader in(source);
  std::uint64_t crc = 0;
  const auto append = [&](std::string_view bytes) {
    crc = crc64(crc, bytes);
    copy.append(bytes);
  };
  append(std::string(in.raw(kRdbHeaderSize)).append(kBackupField));
  while (in.remaining() > kChecksumSize) {
    append(in.raw(std::min<std::uint64_t>(in.remaining() - kChecksumSize, kCopyStep)));
  }
  const std::uint64_t computed = in.checksum();
  const std::uint64_t stored = in.word();
  crc = stored == kNoChecksum ? kNoChecksum : crc ^ computed ^ stored;
  std::string trailer;
  append_little_endian(trailer, crc, kChecksumSize);
  copy.append(trailer);
}

}  // namespace inlay::detail

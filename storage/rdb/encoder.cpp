#include "storage/rdb/encoder.hpp"

#include <lzf.h>

#include "platform/stack.hpp"
#include "storage/rdb/crc64.hpp"
#include "storage/rdb/format.hpp"

namespace inlay::detail {
namespace {

// The prefix and the second length that a compressed string has.
constexpr std::size_t kCompressionOverhead = 4;

// LZF keeps a table of 65,536 offsets or pointers on the stack: 256 or 512 KiB, by its build.
constexpr std::size_t kCompressionStack = 640 * 1024;

// LZF counts in 32 bits, here and in every reader; incompressible input grows a little.
constexpr std::size_t kLongestCompressed = std::size_t{1} << 31;
constexpr std::size_t most_compressed_size(std::size_t size) { return size + size / 16 + 64; }

}  // namespace

std::string_view SnapshotEncoder::encode(const SnapshotChunk& chunk) {
  std::string_view bytes = chunk.bytes;
  if (!chunk.texts.empty()) {
    run_with_stack(options_.compress ? kCompressionStack : 0, [&] { add_chunk(chunk); });
    bytes = out_;
  }
  if (options_.checksum) crc_ = crc64(crc_, bytes);
  return bytes;
}

std::string_view SnapshotEncoder::finish() {
  out_.assign(1, static_cast<char>(RdbTag::end));
  append_little_endian(out_, options_.checksum ? crc64(crc_, out_) : kNoChecksum, 8);
  return out_;
}

void SnapshotEncoder::add_chunk(const SnapshotChunk& chunk) {
  const std::string_view bytes = chunk.bytes;
  out_.clear();
  std::size_t copied = 0;
  for (const SnapshotChunk::Text& text : chunk.texts) {
    out_.append(bytes.substr(copied, text.offset - copied));
    const std::string_view content = bytes.substr(text.offset, text.size);
    if (text.size == text.whole_size) {
      add_text(content);
    } else {
      add_piece(content, text.whole_size);
    }
    copied = text.offset + text.size;
  }
  out_.append(bytes.substr(copied));
}

void SnapshotEncoder::add_text(std::string_view text) {
  if (options_.compress && text.size() <= kLongestCompressed &&
      compress(text, text.size() - kCompressionOverhead)) {
    return add_compressed(text.size());
  }
  append_rdb_length(out_, text.size());
  out_.append(text);
}

// LZF streams can be joined, so the pieces are compressed one by one. The result has to wait in
// memory, as its size goes in front of it: that is done only if the first piece shrinks well.
void SnapshotEncoder::add_piece(std::string_view piece, std::size_t whole_size) {
  if (missing_ == 0) {
    missing_ = whole_size;
    compressing_pieces_ =
        options_.compress && whole_size <= kLongestCompressed && compress(piece, piece.size() / 4);
    if (!compressing_pieces_) append_rdb_length(out_, whole_size);
  } else if (compressing_pieces_) {
    compress(piece, most_compressed_size(piece.size()));
  }
  missing_ -= piece.size();
  if (!compressing_pieces_) {
    out_.append(piece);
  } else if (missing_ == 0) {
    add_compressed(whole_size);
  }
}

void SnapshotEncoder::add_compressed(std::size_t whole_size) {
  out_.push_back(static_cast<char>(RdbPrefix::compressed));
  append_rdb_length(out_, compressed_.size());
  append_rdb_length(out_, whole_size);
  out_.append(compressed_);
  compressed_.clear();
}

// Appends to `compressed_`, unless that would take more than `room`.
bool SnapshotEncoder::compress(std::string_view text, std::size_t room) {
  const std::size_t start = compressed_.size();
  compressed_.resize(start + room);
  const unsigned size = lzf_compress(text.data(), static_cast<unsigned>(text.size()),
                                     compressed_.data() + start, static_cast<unsigned>(room));
  compressed_.resize(start + size);
  return size > 0;
}

}  // namespace inlay::detail

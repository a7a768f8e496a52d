#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "storage/rdb/writer.hpp"

namespace inlay::detail {

// Turns a snapshot's chunks, in their order, into the bytes of an RDB file: it compresses and
// checksums. It needs no lock. One thread at a time may use it, however small its stack.
// A result is valid until the next call, and while its chunk lives.
class SnapshotEncoder {
 public:
  // `rdbcompression` and `rdbchecksum`.
  struct Options {
    bool compress = true;
    bool checksum = true;
  };

  explicit SnapshotEncoder(Options options) : options_(options) {}

  std::string_view encode(const SnapshotChunk& chunk);
  // The last bytes of the file.
  std::string_view finish();

 private:
  void add_chunk(const SnapshotChunk& chunk);
  void add_text(std::string_view text);
  void add_piece(std::string_view piece, std::size_t whole_size);
  void add_compressed(std::size_t whole_size);
  bool compress(std::string_view text, std::size_t room);

  Options options_;
  std::uint64_t crc_ = 0;
  std::string out_;
  std::string compressed_;
  // Of a string that comes in pieces.
  std::size_t missing_ = 0;
  bool compressing_pieces_ = false;
};

}  // namespace inlay::detail

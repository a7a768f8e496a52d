#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "storage/keyspace/time.hpp"
#include "storage/rdb/format.hpp"

namespace inlay::detail {

void append_rdb_length(std::string& out, std::uint64_t length);
// The low `size` bytes of `value`.
void append_little_endian(std::string& out, std::uint64_t value, std::size_t size);
void append_big_endian(std::string& out, std::uint64_t value, std::size_t size);

// A stretch of an RDB file with the costly work left undone. It points into nothing, so it may go
// to any thread.
struct SnapshotChunk {
  // A string in `bytes` that may be worth compressing, and so has no length in front of it yet. One
  // that is longer than `size` goes on in the texts that follow.
  struct Text {
    std::size_t offset;
    std::size_t size;
    std::size_t whole_size;
  };

  std::string bytes;
  std::vector<Text> texts;
};

// Gathers the RDB format's primitives in a chunk. One thread at a time may use it.
class RdbWriter {
 public:
  std::size_t size() const { return chunk_.bytes.size(); }
  // Leaves the writer empty.
  SnapshotChunk take();

  void tag(RdbTag tag) { chunk_.bytes.push_back(static_cast<char>(tag)); }
  void raw(std::string_view bytes) { chunk_.bytes.append(bytes); }
  void length(std::uint64_t length) { append_rdb_length(chunk_.bytes, length); }
  void word(std::uint64_t value) { append_little_endian(chunk_.bytes, value, 8); }
  void time(UnixTime time) { word(static_cast<std::uint64_t>(to_unix_ms(time))); }
  void string(std::string_view text);
  // The next part of a string of `whole_size` bytes. Nothing may come between its parts.
  void piece(std::string_view part, std::size_t whole_size);

 private:
  bool integer(std::string_view text);

  SnapshotChunk chunk_;
};

}  // namespace inlay::detail

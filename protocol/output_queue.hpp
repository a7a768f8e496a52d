#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "protocol/byte_buffer.hpp"
#include "protocol/shared_bytes.hpp"

namespace inlay::detail {

// A queue of bytes on their way out. Most are copied into one buffer; large values are only
// referred to, at their places among those. A failure to grow (std::bad_alloc) adds nothing. Used
// by one thread at a time.
class OutputQueue {
 public:
  OutputQueue() = default;
  OutputQueue(OutputQueue&& other) noexcept { swap(other); }
  OutputQueue& operator=(OutputQueue&& other) noexcept {
    OutputQueue(std::move(other)).swap(*this);
    return *this;
  }
  ~OutputQueue() = default;

  std::size_t size() const { return copied_.size() + shared_size_; }
  bool empty() const { return size() == 0; }
  // The memory that is the queue's own.
  std::size_t capacity() const { return copied_.capacity() + pieces_.capacity() * sizeof(Piece); }

  // What is written here joins the end of the queue. It may be consumed or swapped only while
  // nothing is shared.
  ByteBuffer& copied() { return copied_; }
  const ByteBuffer& copied() const { return copied_; }
  // Makes the room that the next `append` needs.
  void reserve_shared();
  // `bytes` is not empty.
  void append(SharedBytes bytes);
  // `size` does not lie inside shared bytes.
  void truncate(std::size_t size) noexcept;

  // Fills `runs` with the first contiguous runs of bytes, and returns how many it has filled.
  std::size_t front(std::span<std::string_view> runs) const;
  void consume(std::size_t size) noexcept;
  // Moves the first `size` bytes to the end of `target`.
  void move_front(std::size_t size, OutputQueue& target);

  void swap(OutputQueue& other) noexcept;

 private:
  struct Piece {
    std::size_t position;  // How many copied bytes come before it, the consumed ones included.
    SharedBytes bytes;
  };

  bool starts_with_piece() const;
  std::string_view first_run() const;

  ByteBuffer copied_;
  std::size_t copied_consumed_ = 0;
  std::vector<Piece> pieces_;
  std::size_t pieces_consumed_ = 0;
  std::size_t shared_size_ = 0;
};

}  // namespace inlay::detail

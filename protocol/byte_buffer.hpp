#pragma once

#include <cstddef>
#include <cstring>
#include <string_view>
#include <utility>

namespace inlay::detail {

// A queue of contiguous bytes: written at the back, consumed from the front, both in amortized
// constant time a byte. It holds no memory until written to, and a failure to grow
// (std::bad_alloc) leaves it as it was. Used by one thread at a time.
class ByteBuffer {
 public:
  ByteBuffer() = default;
  ByteBuffer(ByteBuffer&& other) noexcept { swap(other); }
  ByteBuffer& operator=(ByteBuffer&& other) noexcept {
    ByteBuffer(std::move(other)).swap(*this);
    return *this;
  }
  ~ByteBuffer();

  std::string_view view() const { return {front_, size()}; }
  std::size_t size() const { return static_cast<std::size_t>(back_ - front_); }
  bool empty() const { return back_ == front_; }
  std::size_t capacity() const { return static_cast<std::size_t>(limit_ - storage_); }
  // How much can be written without growing.
  std::size_t room() const { return static_cast<std::size_t>(limit_ - back_); }

  // Returns room for at least `size` bytes, of which `commit` then keeps the first few.
  char* prepare(std::size_t size) {
    if (size > room()) [[unlikely]] {
      grow(size);
    }
    return back_;
  }
  void commit(std::size_t size) { back_ += size; }

  void append(std::string_view bytes) {
    if (bytes.empty()) return;
    std::memcpy(prepare(bytes.size()), bytes.data(), bytes.size());
    commit(bytes.size());
  }

  void consume(std::size_t size) {
    front_ += size;
    if (empty()) clear();
  }
  void truncate(std::size_t size) { back_ = front_ + size; }
  void clear() { front_ = back_ = storage_; }

  void swap(ByteBuffer& other) noexcept {
    std::swap(storage_, other.storage_);
    std::swap(front_, other.front_);
    std::swap(back_, other.back_);
    std::swap(limit_, other.limit_);
  }

 private:
  [[gnu::noinline]] void grow(std::size_t wanted);

  char* storage_ = nullptr;
  char* front_ = nullptr;
  char* back_ = nullptr;
  char* limit_ = nullptr;
};

}  // namespace inlay::detail

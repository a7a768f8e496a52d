#include "tests/allocation/shortage.hpp"

#include <atomic>
#include <cstdlib>
#include <new>
#include <thread>

namespace inlay::test {
namespace {

std::atomic<bool> is_on = false;
std::atomic<bool> is_lasting = false;
std::atomic<bool> spares_owner = false;
std::atomic<std::thread::id> owner;
std::atomic<std::int64_t> left = 0;

void* allocate(std::size_t size) noexcept {
  if (is_on && (std::this_thread::get_id() == owner) != spares_owner) {
    const std::int64_t before = left--;
    if (before == 0 || (before < 0 && is_lasting)) return nullptr;
  }
  return std::malloc(size);
}

}  // namespace

Shortage::Shortage(std::int64_t allowed, Length length, Threads threads) {
  left = allowed;
  is_lasting = length == Length::lasting;
  spares_owner = threads == Threads::the_others;
  owner = std::this_thread::get_id();
  is_on = true;
}

Shortage::~Shortage() { is_on = false; }

bool Shortage::has_struck() { return left < 0; }

}  // namespace inlay::test

void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  return inlay::test::allocate(size);
}
void* operator new(std::size_t size) {
  void* block = inlay::test::allocate(size);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}
void* operator new[](std::size_t size) { return operator new(size); }
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t) noexcept { std::free(block); }
void operator delete[](void* block) noexcept { std::free(block); }
void operator delete[](void* block, std::size_t) noexcept { std::free(block); }

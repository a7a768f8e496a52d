// The code of docs/embedding.md that opens a store. It keeps its data in ./coord.

#undef NDEBUG
#include <cassert>
#include <filesystem>
#include <inlay/recipes.hpp>
#include <inlay/store.hpp>
#include <iostream>
#include <mutex>
#include <string>

namespace {

void coordinate() {
  const inlay::Store store = inlay::open("file:coord");  // Or "memory:", or "redis://host:6379".
  std::cout << "Run " << store.call("INCR", "runs") << '\n';  // From any thread or process.

  inlay::Lock lock(store, "nightly-report");
  const std::lock_guard only_one_process(lock);
}

void hear_of_a_hand_over(const inlay::Store& owner, const inlay::Store& store) {
  inlay::Client client = store.connect();
  client.call("SUBSCRIBE", "prices");
  owner.close();

  const inlay::Reply push = client.receive();
  assert(push.array()[0].string() == "missed" && push.array()[1].string() == "prices");
}

void undo_a_mistake(const inlay::Store& store) {
  const std::string backup = store.backup();
  store.call("FLUSHALL");
  store.restore(backup);

  assert(store.call("EXISTS", "runs").integer() == 1);
  std::filesystem::remove(backup);
}

}  // namespace

int main() {
  coordinate();
  const inlay::Store owner = inlay::open("file:coord");
  const inlay::Store store = inlay::open("file:coord");
  hear_of_a_hand_over(owner, store);
  undo_a_mistake(store);
}

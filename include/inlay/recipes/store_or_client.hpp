#pragma once

#include <optional>

#include "inlay/client.hpp"
#include "inlay/store.hpp"

namespace inlay {

// What a recipe runs on. It keeps a Store open. It borrows a Client, which must outlive the recipe.
class StoreOrClient {
 public:
  StoreOrClient(const Store& store) : store_(store) {}
  StoreOrClient(Client& client) : client_(&client) {}

  // One of these is null.
  const Store* store() const { return store_ ? &*store_ : nullptr; }
  Client* client() const { return client_; }

 private:
  std::optional<Store> store_;
  Client* client_ = nullptr;
};

}  // namespace inlay

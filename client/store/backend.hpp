#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "client/transport.hpp"
#include "inlay/store.hpp"

namespace inlay::detail {

// What a Store has opened, in one process. Any thread may call it. A Store that is destroyed
// without `close` only lets go of it.
class StoreBackend {
 public:
  virtual ~StoreBackend() = default;

  virtual std::unique_ptr<Transport> connect() = 0;
  virtual std::string url() = 0;
  virtual std::string backup() = 0;
  virtual void restore(const std::string& path) = 0;
  virtual void close() = 0;
};

// Calls `open_backend` at once, and again in a forked child at its first use there. The child never
// uses or destroys its parent's backend.
Store make_store(std::function<std::shared_ptr<StoreBackend>()> open_backend);

// For a server's URL. Unless `options` is lazy, it throws if it cannot connect.
std::shared_ptr<StoreBackend> make_remote_backend(std::string_view url,
                                                  const ConnectOptions& options);

}  // namespace inlay::detail

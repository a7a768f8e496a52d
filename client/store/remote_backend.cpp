#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "client/remote/connect.hpp"
#include "client/store/backend.hpp"

namespace inlay::detail {
namespace {

class RemoteBackend final : public StoreBackend {
 public:
  RemoteBackend(std::string_view url, const ConnectOptions& options)
      : url_(url), first_(make_remote_transport(url, options)), model_(first_->duplicate()) {}

  std::unique_ptr<Transport> connect() override {
    std::unique_ptr<Transport> first = take_first();
    return first ? std::move(first) : model_->duplicate();
  }
  std::string url() override { return url_; }
  std::string backup() override { refuse("back up"); }
  void restore(const std::string& /*path*/) override { refuse("restore"); }
  void close() override { take_first(); }

 private:
  [[noreturn]] static void refuse(const std::string& action) {
    throw UsageError("cannot " + action +
                     " a store that was opened by a server's address, since its files are that "
                     "server's; do it where the server runs");
  }

  std::unique_ptr<Transport> take_first() {
    const std::lock_guard lock(mutex_);
    return std::move(first_);
  }

  std::string url_;
  std::mutex mutex_;
  // The connection that proved the URL, until somebody needs one.
  std::unique_ptr<Transport> first_;
  // Only duplicated, so that all connections share the certificates and the news of a failover.
  std::unique_ptr<Transport> model_;
};

}  // namespace

std::shared_ptr<StoreBackend> make_remote_backend(std::string_view url,
                                                  const ConnectOptions& options) {
  return std::make_shared<RemoteBackend>(url, options);
}

}  // namespace inlay::detail

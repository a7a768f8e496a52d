#include "client/remote/connect.hpp"

#include <string>

#include "client/remote/cluster_transport.hpp"
#include "client/remote/remote_transport.hpp"
#include "client/remote/sentinels.hpp"

namespace inlay::detail {

std::unique_ptr<Transport> make_remote_transport(std::string_view url,
                                                 const ConnectOptions& options) {
  if (options.connect_timeout.count() <= 0) throw UsageError("connect_timeout must be positive");
  if (options.call_timeout.count() <= 0) throw UsageError("call_timeout must be positive");
  Address address = Address::parse(url);
  try {
    if (address.tls) address.tls->context = make_tls_context(TlsRole::client, address.tls->options);
  } catch (const TlsError& error) {
    throw UsageError(std::string("cannot use TLS: ") + error.what());
  }
  if (address.kind == Address::Kind::cluster) return make_cluster_transport(address, options);

  const bool has_sentinels = address.kind == Address::Kind::sentinel;
  auto transport = make_server_transport(
      address, Login::from(address), options,
      has_sentinels ? std::make_shared<Sentinels>(address, options) : nullptr);
  if (!options.lazy) transport->connect();
  return transport;
}

}  // namespace inlay::detail

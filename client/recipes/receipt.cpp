#include "client/recipes/receipt.hpp"

#include <chrono>
#include <exception>

namespace inlay::detail {
namespace {

constexpr std::chrono::milliseconds kDeleteTimeout(500);

void delete_key(Link& link, const std::string& key) {
  const ScopedDeadline deadline(link, real_time_in(kDeleteTimeout));
  link.call({"DEL", key});
}

}  // namespace

Receipt::~Receipt() {
  if (!link_.has_run_script() || link_.has_lost_reply() || home_.is_forked()) return;
  try {
    if (link_.transport().is_idle()) {
      delete_key(link_, key_);
    } else {
      // The command must not join a transaction that the program has open.
      Client client(link_.transport().duplicate());
      Link link(client);
      delete_key(link, key_);
    }
  } catch (const std::exception&) {
    // The key expires instead.
  }
}

}  // namespace inlay::detail

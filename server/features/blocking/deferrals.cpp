#include "server/features/blocking/deferrals.hpp"

#include <algorithm>
#include <utility>

#include "server/features/blocking/blocking.hpp"

namespace inlay::detail {

void Deferrals::add(const Call& call, std::function<bool()> do_slice) {
  std::list<Deferral> place;
  place.push_back({&call.session(), std::move(do_slice)});
  blocking_.postpone(call.session(), call.args());
  line_.splice(line_.end(), place);
  engine_.wake_soon();
}

void Deferrals::advance() noexcept {
  if (line_.empty()) return;
  Session& client = *line_.front().client;
  try {
    // A slice may close the client, which ends its deferral, so it runs from a copy.
    if (const auto do_slice = line_.front().do_slice; do_slice()) return;
  } catch (const std::bad_alloc&) {
    // The command does the rest itself, or fails.
  }
  if (!line_.empty() && line_.front().client == &client) blocking_.resume(client);
}

bool Deferrals::advance_for(const Session& client) noexcept {
  if (engine_.admission().is_busy()) return false;
  if (std::ranges::find(line_, &client, &Deferral::client) == line_.end()) return false;
  advance();
  return true;
}

void Deferrals::remove(const Session& client) noexcept {
  line_.remove_if([&](const Deferral& each) { return each.client == &client; });
}

}  // namespace inlay::detail

#pragma once

#include <array>
#include <set>
#include <string>
#include <vector>

#include "inlay/reply.hpp"
#include "protocol/args.hpp"

namespace inlay::detail {

// What a client has asked to be sent unasked, kept so that it can be asked of the next owner too.
// Used by one thread at a time.
class Subscriptions {
 public:
  // SUBSCRIBE, UNSUBSCRIBE and their kin.
  static bool is_subscribing(std::string_view name);

  // Takes note of a command that has not failed.
  void note(Args args);
  void note_loss();

  bool empty() const;
  // Whether MONITOR or CLIENT TRACKING has ended with a connection. Neither is taken up again.
  bool has_lost_feed() const { return has_lost_feed_; }

  // What makes a new connection subscribe to the same.
  std::vector<std::vector<std::string>> commands() const;
  // For each channel and pattern, a push in the shape of a message: ["missed", name, ""].
  std::vector<Reply> notices(bool resp3) const;

 private:
  // Channels, patterns and shard channels.
  std::array<std::set<std::string>, 3> names_;
  bool has_feed_ = false;
  bool has_lost_feed_ = false;
};

}  // namespace inlay::detail

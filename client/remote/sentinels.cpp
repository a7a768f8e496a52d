#include "client/remote/sentinels.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "client/error_reply.hpp"
#include "client/remote/remote_transport.hpp"
#include "protocol/number.hpp"

namespace inlay::detail {
namespace {

// What a sentinel that hangs may cost, while there are others to ask.
constexpr std::chrono::seconds kSentinelTimeout(1);
// Without a subscription, they are asked again after this pause.
constexpr std::chrono::seconds kQuestionInterval(5);

}  // namespace

bool is_replica(const Reply& hello) {
  const std::vector<Reply>& fields = hello.array();
  for (std::size_t i = 0; i + 1 < fields.size(); i += 2) {
    if (fields[i].string() == "role") return fields[i + 1].string() != "master";
  }
  return false;
}

bool is_replica_error(const Reply& reply) {
  return reply.is_error() && starts_with_any(reply.string(), {"READONLY ", "MASTERDOWN "});
}

Sentinels::Sentinels(const Address& address, const ConnectOptions& options)
    : address_(address), options_(options), sentinels_(address.seeds) {
  address_.login = address.sentinel_login;
  address_.db = 0;
}

HostAndPort Sentinels::find_primary(RealDeadline deadline) {
  std::unique_lock lock(mutex_);
  const std::vector<HostAndPort> order = sentinels_;
  lock.unlock();
  for (std::size_t i = 0;; ++i) {
    const bool is_last = i + 1 == order.size();
    try {
      return ask(order[i], is_last ? deadline : earliest(deadline, real_time_in(kSentinelTimeout)));
    } catch (const LoginRefused&) {
      if (is_last) throw;
    } catch (const Error& error) {
      if (!is_last) continue;
      throw ConnectionError("no sentinel names the primary '" + address_.primary_name +
                            "': " + error.what());
    }
  }
}

HostAndPort Sentinels::ask(const HostAndPort& sentinel, RealDeadline deadline) {
  auto transport = make_server_transport(address_.at(sentinel), Login::from(address_), options_);
  transport->set_deadline(deadline);
  const std::array<std::string_view, 3> question = {"SENTINEL", "GET-MASTER-ADDR-BY-NAME",
                                                    address_.primary_name};
  const std::array<std::string_view, 2> subscribe = {"SUBSCRIBE", "+switch-master"};
  const std::vector<Reply> replies = transport->pipeline(std::array<Args, 2>{question, subscribe});
  const Reply& answer = replies[0];
  if (answer.is_nil()) throw Error(sentinel.label() + " does not watch it");
  if (answer.is_error() && answer.string().starts_with("NOAUTH")) {
    throw LoginRefused(sentinel.label() + " needs a password; give sentinel_password in the URL");
  }
  const bool is_pair = answer.type() == Reply::Type::array && answer.array().size() == 2;
  const auto port = is_pair ? to_port(parse_integer(answer.array()[1].string())) : std::nullopt;
  if (!port) throw Error(sentinel.label() + " answered " + answer.to_string());
  transport->set_deadline(std::nullopt);

  const std::lock_guard lock(mutex_);
  const auto place = std::ranges::find(sentinels_, sentinel);
  std::rotate(sentinels_.begin(), place, place + 1);
  if (!replies[1].is_error()) {
    news_ = std::move(transport);
    next_question_ = {};
  }
  return primary_.emplace(HostAndPort{answer.array()[0].string(), *port});
}

// Under the mutex. A message is "<name> <old host> <old port> <new host> <new port>".
void Sentinels::read_news() try {
  while (const std::optional<Reply> message = news_->receive(std::chrono::milliseconds(0))) {
    std::string_view text = message->array().at(2).string();
    if (!text.starts_with(address_.primary_name + ' ')) continue;
    const auto port = to_port(parse_integer(text.substr(text.rfind(' ') + 1)));
    text = text.substr(0, text.rfind(' '));
    primary_ = {std::string(text.substr(text.rfind(' ') + 1)), port.value()};
  }
} catch (const std::exception&) {
  news_.reset();
}

bool Sentinels::has_moved_from(const HostAndPort& server, RealDeadline deadline) {
  std::unique_lock lock(mutex_);
  if (news_) read_news();
  if (news_ || !has_passed(next_question_)) return primary_ != server;
  const auto limit = real_time_in(kSentinelTimeout * std::ssize(sentinels_));
  // Other threads do not wait for the answer.
  next_question_ = limit + kQuestionInterval;
  lock.unlock();
  try {
    return find_primary(earliest(deadline, limit)) != server;
  } catch (const ConnectionError&) {
    // The primary can serve without them.
    return false;
  }
}

}  // namespace inlay::detail

#include "inlay/store.hpp"

#include <utility>

#include "client/command_batch.hpp"
#include "client/recipes/held_locks.hpp"
#include "client/store/commands.hpp"
#include "client/store/pooled_transport.hpp"
#include "client/store/state.hpp"
#include "client/waits/stepped_call.hpp"

namespace inlay {
namespace detail {

std::unique_ptr<StoreState::Process> StoreState::open() const {
  if (closed_) throw_store_closed();
  auto process = std::make_unique<Process>();
  process->pool = std::make_shared<ConnectionPool>(open_backend_());
  process->locks = std::make_shared<HeldLocks>();
  return process;
}

void StoreState::close() {
  closed_ = true;
  if (const Process* const process = process_.find()) process->pool->close();
}

Store make_store(std::function<std::shared_ptr<StoreBackend>()> open_backend) {
  auto state = std::make_shared<StoreState>(std::move(open_backend));
  state->process();
  return StoreAccess::make(std::move(state));
}

}  // namespace detail

using detail::ConnectionPool;

Store::Store(std::shared_ptr<detail::StoreState> state) : state_(std::move(state)) {}

[[gnu::flatten]] Reply Store::call(std::span<const std::string_view> args) const {
  detail::check_pooled_call(args);
  return ConnectionPool::Borrowed(*state_->process().pool).call(args);
}

Reply Store::call(const std::vector<std::string>& args) const {
  const std::vector<std::string_view> views(args.begin(), args.end());
  return call(detail::Args(views));
}

Pending<Reply> Store::call_async(std::span<const std::string_view> args) const {
  detail::check_pooled_call(args);
  auto transport = detail::make_pooled_transport(state_->process().pool);
  Pending<Reply> reply = detail::pending_call(*transport, args);
  return detail::then(std::move(reply),
                      [kept = std::move(transport)](Reply value) { return value; });
}

std::vector<Reply> Store::pipeline(const std::vector<std::vector<std::string>>& commands) const {
  const detail::CommandBatch batch(commands);
  detail::check_pooled_pipeline(batch.commands());
  return ConnectionPool::Borrowed(*state_->process().pool).pipeline(batch.commands());
}

Client Store::connect() const {
  Client client(state_->process().pool->backend().connect());
  client.store_ = state_;
  return client;
}

std::string Store::url() const { return state_->process().pool->backend().url(); }

std::string Store::backup() const { return state_->process().pool->backend().backup(); }

void Store::restore(const std::string& path) const {
  state_->process().pool->backend().restore(path);
}

void Store::close() const { state_->close(); }

}  // namespace inlay

#include "server/features/replication/history.hpp"

#include <algorithm>
#include <new>

#include "platform/process.hpp"
#include "protocol/args.hpp"
#include "storage/keyspace/random.hpp"

namespace inlay::detail {

std::optional<ReplicationId> ReplicationId::parse(std::string_view text) {
  const auto is_plain = [](char c) {
    return (c >= '0' && c <= '9') || (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z');
  };
  if (text.size() != kSize || !std::ranges::all_of(text, is_plain)) return std::nullopt;
  ReplicationId id;
  std::ranges::copy(text, id.digits_.begin());
  return id;
}

// Not from the server's random source: a test may give several servers the same seed.
ReplicationId ReplicationId::random() noexcept {
  constexpr std::string_view kDigits = "0123456789abcdef";
  Random source(system_entropy());
  ReplicationId id;
  for (char& digit : id.digits_) digit = kDigits[source.below(kDigits.size())];
  return id;
}

void History::start_at(const StreamPosition& position) noexcept {
  position_ = position;
  previous_ = {.offset = -1};
  backlog_ = {};
  is_active_ = true;
}

void History::deactivate() noexcept {
  start_anew();
  is_active_ = false;
}

void History::rename(const ReplicationId& id) noexcept {
  previous_ = position_;
  position_.id = id;
}

void History::append(std::string_view bytes) noexcept {
  position_.offset += std::ssize(bytes);
  try {
    backlog_.append(bytes);
  } catch (const std::bad_alloc&) {
    backlog_ = {};
  }
}

void History::trim(std::size_t most) noexcept {
  constexpr std::size_t kMostSpare = 8;
  if (backlog_.size() <= most) return;
  backlog_.consume(backlog_.size() - most);
  // One long command must not leave its buffer behind.
  if (backlog_.capacity() / kMostSpare <= std::max<std::size_t>(most, 4096)) return;
  try {
    ByteBuffer smaller;
    smaller.append(backlog_.view());
    backlog_ = std::move(smaller);
  } catch (const std::bad_alloc&) {
    // The large one serves as well.
  }
}

std::optional<std::string_view> History::since(const StreamPosition& position) const {
  const bool is_ours = position.id == position_.id ||
                       (position.id == previous_.id && position.offset <= previous_.offset);
  const std::int64_t first = offset() - std::ssize(backlog_.view());
  if (!is_active_ || !is_ours || position.offset < first || position.offset > offset()) {
    return std::nullopt;
  }
  return backlog_.view().substr(static_cast<std::size_t>(position.offset - first));
}

}  // namespace inlay::detail

#include "server/features/access/access_log.hpp"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

namespace inlay::detail {
namespace {

// A denial repeats a record only among this many of the newest, and within this time.
constexpr std::size_t kRepeatDepth = 10;
constexpr std::chrono::seconds kRepeatWindow{60};

}  // namespace

void AccessLog::add(Event event, std::string client_report, UnixTime now) {
  const auto end = std::next(records_.begin(), std::min(records_.size(), kRepeatDepth));
  const auto repeated = std::find_if(records_.begin(), end, [&](const Record& record) {
    return record.event == event && now - record.updated <= kRepeatWindow;
  });
  if (repeated != end) {
    records_.splice(records_.begin(), records_, repeated);
  } else {
    records_.push_front({.event = std::move(event), .id = next_id_++, .created = now});
  }
  Record& record = records_.front();
  ++record.count;
  record.updated = now;
  record.client_report = std::move(client_report);
}

void AccessLog::trim(std::size_t max_size) {
  while (records_.size() > max_size) records_.pop_back();
}

}  // namespace inlay::detail

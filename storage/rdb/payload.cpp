#include "storage/rdb/payload.hpp"

#include <utility>

#include "storage/rdb/crc64.hpp"
#include "storage/rdb/encoder.hpp"
#include "storage/rdb/value_reader.hpp"
#include "storage/rdb/value_writer.hpp"

namespace inlay::detail {
namespace {

constexpr std::size_t kVersionSize = 2;
constexpr std::size_t kChecksumSize = 8;

// The work goes in slices of this size, which stay in the cache.
constexpr std::size_t kSliceSize = std::size_t{64} << 10;

// `write(RdbWriter&)` adds a slice of the body, and returns true after the last.
template <class Write>
std::string make_payload(RdbVersion version, Compression compression, Write write) {
  SnapshotEncoder encoder({.compress = compression == Compression::lzf, .checksum = false});
  std::string payload;
  RdbWriter out;
  for (bool is_last = false; !is_last;) {
    is_last = write(out);
    const SnapshotChunk chunk = out.take();
    const std::string_view bytes = encoder.encode(chunk);
    if (is_last) payload.reserve(payload.size() + bytes.size() + kVersionSize + kChecksumSize);
    payload.append(bytes);
  }
  append_little_endian(payload, static_cast<std::uint16_t>(version), kVersionSize);
  append_little_endian(payload, crc64(0, payload), kChecksumSize);
  return payload;
}

}  // namespace

std::optional<PayloadBody> open_payload(std::string_view payload) {
  if (payload.size() < kVersionSize + kChecksumSize) return std::nullopt;
  const std::string_view covered = payload.substr(0, payload.size() - kChecksumSize);
  const std::string_view body = covered.substr(0, covered.size() - kVersionSize);
  const auto version = static_cast<RdbVersion>(little_endian(covered.substr(body.size())));
  const std::uint64_t checksum = little_endian(payload.substr(covered.size()));
  if (!is_readable(version) || (checksum != kNoChecksum && checksum != crc64(0, covered))) {
    return std::nullopt;
  }
  return PayloadBody{.bytes = body, .version = version};
}

std::string dump_value(const Entry& entry, RdbTarget target, Compression compression) {
  ValueWriter value(entry, target);
  bool has_begun = false;
  return make_payload(value.layout().version, compression, [&](RdbWriter& out) {
    if (!std::exchange(has_begun, true)) out.tag(value.layout().tag);
    Allowance slice{.output_size = kSliceSize};
    return value.write(out, slice);
  });
}

RestoredValue restore_value(PayloadBody body, ValueTypes types, Heap& heap,
                            const PackLimits& limits) {
  RdbReader in(body.bytes);
  RestoredValue value;
  if (const RdbTag layout = in.tag(); layout == RdbTag::string) {
    value = std::string(in.string());
  } else if (auto collection = ValueReader(in, body.version, types, limits).read(layout, &heap)) {
    value = std::move(*collection);
  } else {
    in.damaged("an empty collection");
  }
  if (in.remaining() > 0) in.damaged("bytes after the value");
  return value;
}

std::string dump_functions(std::span<const std::string> sources) {
  return make_payload(RdbVersion::plain, Compression::lzf, [&](RdbWriter& out) {
    for (const std::string& source : sources) {
      out.tag(RdbTag::function);
      out.string(source);
    }
    return true;
  });
}

std::vector<std::string> restore_functions(PayloadBody body) {
  RdbReader in(body.bytes);
  std::vector<std::string> sources;
  while (in.remaining() > 0) {
    if (in.tag() != RdbTag::function) in.damaged("something other than a function library");
    sources.emplace_back(in.string());
  }
  return sources;
}

}  // namespace inlay::detail

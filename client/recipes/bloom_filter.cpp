#include "inlay/recipes/bloom_filter.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <optional>
#include <span>

#include "client/recipes/caller_pool.hpp"
#include "client/recipes/parameters.hpp"
#include "protocol/number.hpp"

namespace inlay {
namespace {

using detail::RecipeScript;

// The parameters are stored ahead of the bits, so that neither can be lost without the other.
constexpr std::string_view kMagic = "inlaybf1";
constexpr std::size_t kFieldSize = 8;
constexpr std::size_t kHeaderSize = 4 * kFieldSize;
constexpr std::uint64_t kHeaderBits = 8 * kHeaderSize;
// Where the header's last field starts, which every test reads back.
constexpr std::string_view kLayoutOffset = "192";
constexpr std::uint64_t kMaxBits = (std::uint64_t{1} << 32) - kHeaderBits;
// What the smallest double asks for.
constexpr std::uint64_t kMaxHashes = 1074;
// Keeps one command from holding the server for long.
constexpr std::size_t kBitsPerCommand = 4096;

struct Parameters {
  static Parameters design(const BloomFilterOptions& options) {
    const auto items = static_cast<double>(detail::positive("capacity", options.capacity));
    const double rate = options.error_rate;
    if (!(rate > 0 && rate < 1)) {
      throw UsageError(fmt::format("error_rate must be above 0 and below 1, not {}", rate));
    }
    const double hashes = std::max(1.0, std::round(-std::log2(rate)));
    const double bits = std::ceil(-hashes * items / std::log1p(-std::pow(rate, 1 / hashes)));
    if (bits > static_cast<double>(kMaxBits)) {
      throw UsageError(
          fmt::format("capacity {} at error_rate {} needs {:.0f} MB; the limit is 512 MB",
                      options.capacity, rate, std::ceil((bits + kHeaderBits) / 8 / 1024 / 1024)));
    }
    // In a tiny filter, chance alone would put the rate far from its average.
    constexpr double kMinBits = 512;
    return {options.capacity, rate, static_cast<std::uint64_t>(std::max(bits, kMinBits)),
            static_cast<std::uint64_t>(hashes)};
  }

  static Parameters decode(std::string_view header, const std::string& key) {
    const auto field = [&](std::size_t index) {
      std::uint64_t value = 0;
      for (const unsigned char byte : header.substr(index * kFieldSize, kFieldSize)) {
        value = value << 8 | byte;
      }
      return value;
    };
    if (header.size() == kHeaderSize && header.starts_with(kMagic)) {
      const Parameters parameters{static_cast<std::int64_t>(field(1)),
                                  std::bit_cast<double>(field(2)), field(3) >> 32,
                                  field(3) & 0xffffffff};
      if (parameters.bits > 0 && parameters.hashes > 0 && parameters.hashes <= kMaxHashes)
        return parameters;
    }
    throw Error(key + " holds something else than a Bloom filter");
  }

  std::uint64_t layout() const { return bits << 32 | hashes; }

  std::string encode() const {
    std::string header(kMagic);
    for (const std::uint64_t field : {static_cast<std::uint64_t>(capacity),
                                      std::bit_cast<std::uint64_t>(error_rate), layout()}) {
      for (int shift = 56; shift >= 0; shift -= 8) header += static_cast<char>(field >> shift);
    }
    return header;
  }

  std::string describe() const {
    return fmt::format("capacity {} and error_rate {}", capacity, error_rate);
  }

  bool operator==(const Parameters&) const = default;

  std::int64_t capacity;
  double error_rate;
  std::uint64_t bits;
  std::uint64_t hashes;
};

// A header of zeros is what setting bits leaves behind when the filter has been deleted.
constexpr std::string_view kOpen = R"(
local header = redis.call('GETRANGE', KEYS[1], 0, #args[1] - 1)
if header ~= '' and header ~= string.rep('\0', #args[1]) then return header end
redis.call('SETBIT', KEYS[1], args[2], 0)
redis.call('SETRANGE', KEYS[1], 0, args[1])
return args[1]
)";

// The headers are equal, so the OR leaves the header as it is.
constexpr std::string_view kMerge = R"(
for _, key in ipairs(KEYS) do
  if redis.call('GETRANGE', key, 0, #args[1] - 1) ~= args[1] then return false end
end
return redis.call('BITOP', 'OR', KEYS[1], KEYS[1], KEYS[2])
)";

// The result has a digit for each item, 1 if it is new. A repeat would find the bits of its own
// first run, so that result goes in a receipt, unless nothing was new.
constexpr std::string_view kAdd = R"(
local filter, receipt = unpack(KEYS)
if redis.call('GETRANGE', filter, 0, #args[1] - 1) ~= args[1] then return false end
local hashes = tonumber(args[2])
local command = {'BITFIELD', filter}
for i = 1, hashes do
  command[4 * i - 1], command[4 * i], command[4 * i + 1], command[4 * i + 2] = 'SET', 'u1', '', '1'
end
return once(receipt, function()
  local digits, is_any_new = {}, false
  for at = 2, #args - 1, hashes do
    for i = 1, hashes do command[4 * i + 1] = args[at + i] end
    local is_new = math.min(unpack(redis.call(unpack(command)))) == 0
    digits[#digits + 1] = is_new and '1' or '0'
    is_any_new = is_any_new or is_new
  end
  return is_any_new and table.concat(digits)
end) or ''
)";

// `kAdd` for one item, with its command spelled out so that it builds no table, and with no call
// that a new item can do without. A request that the network held back must not replace a later
// call's receipt.
constexpr std::string_view kAddOne = R"(
local call, argv = redis.call, ARGV
if call('GETRANGE', KEYS[1], '0', '31') ~= argv[4] then return false end
local old, receipt = call('BITFIELD', KEYS[1]{}), argv[1] .. ' 1'
if {} then return call('GET', KEYS[2]) == receipt and 1 or 0 end
local seen = call('SET', KEYS[2], receipt, 'GET', 'PX', '600000')
if seen and (#seen > #receipt or (#seen == #receipt and seen > receipt)) and
    tonumber(string.match(seen, '^%d+')) > tonumber(argv[1]) then
  call('SET', KEYS[2], seen, 'KEEPTTL')
end
return 1
)";
// A Lua call takes fewer than 250 arguments.
constexpr std::uint64_t kMaxSpelledHashes = 48;

RecipeScript add_one_script(std::uint64_t hashes) {
  std::string operations;
  std::string all_set;
  for (std::uint64_t i = 1; i <= hashes; ++i) {
    operations += fmt::format(", 'SET', 'u1', argv[{}], '1'", i + 4);
    all_set += fmt::format("{}old[{}] == 1", i == 1 ? "" : " and ", i);
  }
  return RecipeScript::bare(fmt::format(kAddOne, operations, all_set));
}

}  // namespace

struct BloomFilter::State {
  State(const StoreOrClient& target, std::string_view name, const BloomFilterOptions& options)
      : key(detail::key_prefix("bloom", name)),
        readers(target),
        adders(target, key, {}),
        parameters(Parameters::design(options)) {
    static const RecipeScript kScript(RecipeScript::Effect::grows, {kOpen});
    const std::string last_bit = std::to_string(kHeaderBits + parameters.bits - 1);
    const Parameters stored = Parameters::decode(
        readers.borrow()->link.run(kScript, {&key, 1}, {parameters.encode(), last_bit}).string(),
        key);
    if (stored.capacity != parameters.capacity || stored.error_rate != parameters.error_rate) {
      throw UsageError(fmt::format("{} was made with {}, not {}", key, stored.describe(),
                                   parameters.describe()));
    }
    // Its maker's logarithms may have been rounded otherwise.
    parameters = stored;
    header = parameters.encode();
    if (parameters.hashes <= kMaxSpelledHashes) add_one = add_one_script(parameters.hashes);
  }

  [[noreturn]] void throw_gone() const {
    throw Error(key + " has been deleted or replaced since it was opened");
  }

  template <class Items>
  std::vector<detail::NumberText> offsets_of(const Items& items) const {
    std::vector<detail::NumberText> offsets;
    offsets.reserve(items.size() * parameters.hashes);
    for (const std::string_view item : items) {
      for (std::uint64_t seed = 0; seed < parameters.hashes; ++seed) {
        offsets.emplace_back(kHeaderBits + XXH64(item.data(), item.size(), seed) % parameters.bits);
      }
    }
    return offsets;
  }

  // The offsets of as many whole items as one command takes.
  std::vector<std::span<const detail::NumberText>> batches(
      std::span<const detail::NumberText> offsets) const {
    const std::size_t step = kBitsPerCommand / parameters.hashes * parameters.hashes;
    std::vector<std::span<const detail::NumberText>> all;
    for (std::size_t at = 0; at < offsets.size(); at += step) {
      all.push_back(offsets.subspan(at, std::min(step, offsets.size() - at)));
    }
    return all;
  }

  bool add(std::string_view item) {
    if (!add_one) return add_all({std::string(item)}).front();
    const std::vector<detail::NumberText> offsets = offsets_of(std::span(&item, 1));
    std::array<std::string_view, 1 + kMaxSpelledHashes> args = {header};
    std::ranges::transform(offsets, args.begin() + 1, &detail::NumberText::view);
    const auto caller = adders.borrow();
    const Reply is_new = caller->link.run(*add_one, std::array{key, caller->keys[1]},
                                          detail::Args(args).first(1 + offsets.size()));
    if (is_new.is_nil()) throw_gone();
    return is_new.integer() == 1;
  }

  // For each item, whether it is new.
  std::vector<bool> add_all(const std::vector<std::string>& items) {
    static const RecipeScript kScript(RecipeScript::Effect::grows, {kAdd});
    const auto caller = adders.borrow();
    const std::array keys = {key, caller->keys[1]};
    const std::string hashes = std::to_string(parameters.hashes);
    const std::vector<detail::NumberText> offsets = offsets_of(items);
    std::vector<bool> answers;
    for (const auto batch : batches(offsets)) {
      std::vector<std::string_view> args = {header, hashes};
      for (const detail::NumberText& offset : batch) args.push_back(offset.view());
      const Reply digits = caller->link.run(kScript, keys, detail::Args(args));
      if (digits.is_nil()) throw_gone();
      for (std::size_t i = 0; i < batch.size() / parameters.hashes; ++i) {
        answers.push_back(!digits.string().empty() && digits.string().at(i) == '1');
      }
    }
    return answers;
  }

  // For each item, whether all of its bits are set.
  std::vector<bool> test(const std::vector<std::string>& items) {
    const std::vector<detail::NumberText> offsets = offsets_of(items);
    std::vector<std::vector<std::string_view>> commands;
    for (const auto batch : batches(offsets)) {
      std::vector<std::string_view>& args = commands.emplace_back();
      args = {"BITFIELD_RO", key, "GET", "i64", kLayoutOffset};
      for (const detail::NumberText& offset : batch)
        args.insert(args.end(), {"GET", "u1", offset.view()});
    }

    std::vector<bool> present(items.size(), true);
    std::size_t seen = 0;
    for (const Reply& reply : readers.borrow()->link.pipeline(
             std::vector<detail::Args>(commands.begin(), commands.end()))) {
      const std::vector<Reply>& fields = reply.array();
      if (static_cast<std::uint64_t>(fields.at(0).integer()) != parameters.layout()) throw_gone();
      for (std::size_t i = 1; i < fields.size(); ++i, ++seen) {
        if (fields[i].integer() == 0) present.at(seen / parameters.hashes) = false;
      }
    }
    return present;
  }

  std::string key;
  // Only `add` needs receipts, which a destructor has to delete.
  detail::CallerPool readers;
  detail::CallerPool adders;
  Parameters parameters;
  std::string header;
  std::optional<RecipeScript> add_one;
};

BloomFilter::BloomFilter(const StoreOrClient& target, std::string_view name,
                         const BloomFilterOptions& options)
    : state_(std::make_unique<State>(target, name, options)) {}

BloomFilter::~BloomFilter() = default;

bool BloomFilter::add_text(std::string_view item) { return state_->add(item); }

std::vector<bool> BloomFilter::add_all(const std::vector<std::string>& items) {
  return state_->add_all(items);
}

std::vector<bool> BloomFilter::may_contain_each(const std::vector<std::string>& items) {
  return state_->test(items);
}

void BloomFilter::merge(BloomFilter& other) {
  State& s = *state_;
  State& source = *other.state_;
  if (s.parameters != source.parameters) {
    throw UsageError(fmt::format("cannot merge a filter of {} into one of {}",
                                 source.parameters.describe(), s.parameters.describe()));
  }
  const std::string& header = s.header;
  const Reply bitmap = source.readers.borrow()->link.call({"GET", source.key});
  if (bitmap.is_nil() || !bitmap.string().starts_with(header)) source.throw_gone();

  static const RecipeScript kScript(RecipeScript::Effect::grows, {kMerge});
  const auto caller = s.readers.borrow();
  const std::array keys = {s.key, s.key + ":merge:" + caller->link.new_token()};
  caller->link.call({"SET", keys[1], bitmap.string(), "EX", "600"});
  const Reply merged = caller->link.run(kScript, keys, {header});
  caller->link.call({"UNLINK", keys[1]});
  if (merged.is_nil()) s.throw_gone();
}

std::int64_t BloomFilter::bit_count() const {
  return static_cast<std::int64_t>(state_->parameters.bits);
}

std::int64_t BloomFilter::hash_count() const {
  return static_cast<std::int64_t>(state_->parameters.hashes);
}

}  // namespace inlay

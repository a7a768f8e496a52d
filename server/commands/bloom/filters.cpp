// Making, filling and asking Bloom filters.

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "server/commands/bloom/commands.hpp"
#include "server/commands/partial_change.hpp"

namespace inlay::detail {
namespace {

constexpr std::string_view kErrFull = "ERR non scaling filter is full";
constexpr std::string_view kErrCannotGrow = "ERR problem inserting into filter";
constexpr std::string_view kErrCannotExpand = "Nonscaling filters cannot expand";

// Redis words a bad number differently in BF.RESERVE and BF.INSERT.
double to_error_rate(std::string_view arg, std::string_view bad, std::string_view out_of_range) {
  const double rate = to_double(arg, bad);
  if (rate <= 0 || rate >= 1) fail(out_of_range);
  return rate;
}

void create(const Call& call, Write<BloomChain>& filter, const BloomSettings& settings) {
  BloomChain& chain = filter.ensure();
  chain.set_expansion(static_cast<std::uint32_t>(settings.expansion));
  const SubFilterShape shape = chain.first_shape(settings.capacity, settings.error_rate);
  if (!allows_filter_of(call, shape.bytes)) fail(kErrFilterTooLarge);
  chain.append(shape);
}

// The defaults may differ when the log is replayed, so it gets every setting.
void log_creation(Call& call, const BloomSettings& settings) {
  call.log_as({"BF.RESERVE", call.key(), NumberText(settings.error_rate),
               NumberText(settings.capacity), "EXPANSION", NumberText(settings.expansion)});
}

void reserve(Call& call) {
  if (call.arg_count() > 7) return call.reply_error(call.arity_error());
  BloomSettings settings = call.config().get<BloomSettings>();
  settings.error_rate = to_error_rate(call.arg(2), "ERR bad error rate",
                                      "ERR error rate must be in the range (0.000000, 1.000000)");
  to_integer(call.arg(3), "ERR bad capacity");
  settings.capacity = to_integer_in(call.arg(3), 1, BloomChain::kMaxCapacity,
                                    "ERR capacity must be in the range [1, 1073741824]");
  bool scales = true;
  std::optional<std::int64_t> expansion;
  for (ArgReader options(call.args_from(4)); options;) {
    if (options.accept("NONSCALING")) {
      scales = false;
    } else if (options.accept("EXPANSION", 1)) {
      to_integer(options.rest().front(), "ERR bad expansion");
      expansion = to_integer_in(options.next(), 0, BloomChain::kMaxExpansion,
                                "ERR expansion must be in the range [0, 32768]");
    } else {
      return call.reply_error(options.accept("EXPANSION") ? "ERR no expansion" : kErrSyntax);
    }
  }
  if (!scales && expansion > 0) return call.reply_error(kErrCannotExpand);
  settings.expansion = scales ? expansion.value_or(settings.expansion) : 0;

  auto filter = call.write<BloomChain>(call.key());
  if (filter) return call.reply_error("ERR item exists");
  create(call, filter, settings);
  filter.changed({});
  log_creation(call, settings);
  call.reply().ok();
}

// Returns why there is no room for another item, if there is none.
std::optional<std::string_view> make_room(const Call& call, BloomChain& chain) {
  if (!chain.is_full()) return std::nullopt;
  if (chain.expansion() == 0) return kErrFull;
  const std::optional<SubFilterShape> shape = chain.next_shape();
  if (!shape) return kErrCannotGrow;
  if (!allows_filter_of(call, chain.total(&SubFilterShape::bytes) + shape->bytes)) {
    return kErrFilterTooLarge;
  }
  chain.append(*shape);
  return std::nullopt;
}

enum class Answer : bool { single, list };

// A list of answers ends with the error of the first item that finds no room. `settings` are for a
// filter that is missing; without them that is an error. The items end the command.
void add_items(Call& call, Args items, const BloomSettings* settings, Answer answer) {
  auto filter = call.write<BloomChain>(call.key());
  if (call.has_failed()) return;
  const bool is_new = !filter;
  if (is_new && settings == nullptr) fail(kErrNoFilter);
  if (is_new) create(call, filter, *settings);

  std::vector<bool> were_added;
  std::size_t done = 0;
  std::size_t added = 0;
  std::optional<std::string_view> refusal;
  change_then_declare(
      [&] {
        if (answer == Answer::list) were_added.resize(items.size());
        for (; done < items.size(); ++done) {
          const BloomChain::Item item(items[done]);
          if (filter.view().contains(item)) continue;
          refusal = make_room(call, *filter);
          if (refusal) return;
          filter->insert(item);
          ++added;
          if (answer == Answer::list) were_added[done] = true;
        }
      },
      [&] {
        if (added == 0 && !is_new) return;
        filter.changed({}, std::max<std::size_t>(added, 1));
        if (is_new && call.is_logging()) log_creation(call, *settings);
        if (done > 0) call.log_as(call.args().first(call.arg_count() - items.size() + done));
      });

  if (answer == Answer::single) return refusal ? fail(*refusal) : call.reply().boolean(added > 0);
  call.reply().array(done + (refusal ? 1 : 0));
  for (std::size_t i = 0; i < done; ++i) call.reply().boolean(were_added[i]);
  if (refusal) call.reply().error(*refusal);
}

template <Answer answer>
void add(Call& call) {
  add_items(call, call.args_from(2), &call.config().get<BloomSettings>(), answer);
}

void insert(Call& call) {
  BloomSettings settings = call.config().get<BloomSettings>();
  bool creates = true;
  bool scales = true;
  bool is_sized = false;
  ArgReader options(call.args_from(2));
  while (options && !options.accept("ITEMS")) {
    if (options.accept("NOCREATE")) {
      creates = false;
    } else if (options.accept("NONSCALING")) {
      scales = false;
    } else if (options.accept("CAPACITY", 1)) {
      settings.capacity =
          to_integer_in(options.next(), 1, BloomChain::kMaxCapacity, "Bad capacity");
      is_sized = true;
    } else if (options.accept("ERROR", 1)) {
      settings.error_rate = to_error_rate(options.next(), "Bad error rate", "Bad error rate");
      is_sized = true;
    } else if (options.accept("EXPANSION", 1)) {
      settings.expansion =
          to_integer_in(options.next(), 0, BloomChain::kMaxExpansion, "Bad expansion");
    } else {
      return call.reply_error("Unknown argument received");
    }
  }
  if (!options) return call.reply_error(call.arity_error());
  if (!creates && is_sized) {
    return call.reply_error("ERR NOCREATE cannot be used with CAPACITY or ERROR");
  }
  if (!scales) settings.expansion = 0;
  add_items(call, options.rest(), creates ? &settings : nullptr, Answer::list);
}

// A key of another type holds no item.
template <Answer answer>
void exists(Call& call) {
  const Entry* entry = call.read_any(call.key());
  const bool is_filter = entry != nullptr && entry->holds(kBloomType);
  if (answer == Answer::list) call.reply().array(call.arg_count() - 2);
  for (const std::string_view item : call.args_from(2)) {
    call.reply().boolean(is_filter && entry->as<BloomChain>().contains(BloomChain::Item(item)));
  }
}

void card(Call& call) {
  const auto* chain = call.read<BloomChain>(call.key());
  call.reply().count(chain != nullptr ? chain->total(&SubFilterShape::items) : 0);
}

void info(Call& call) {
  // What Redis counts beside the bits, for the filter and for each sub-filter.
  constexpr std::uint64_t kChainBytes = 32;
  constexpr std::uint64_t kSubFilterBytes = 64;
  struct Property {
    std::string_view keyword;
    std::string_view title;
    std::optional<std::uint64_t> value;
  };

  if (call.arg_count() > 3) return call.reply_error(call.arity_error());
  const auto* chain = call.read<BloomChain>(call.key());
  if (chain == nullptr) return call.reply_error(kErrNoFilter);
  const Property properties[] = {
      {"CAPACITY", "Capacity", chain->total(&SubFilterShape::capacity)},
      {"SIZE", "Size",
       kChainBytes + chain->size() * kSubFilterBytes + chain->total(&SubFilterShape::bytes)},
      {"FILTERS", "Number of filters", chain->size()},
      {"ITEMS", "Number of items inserted", chain->total(&SubFilterShape::items)},
      {"EXPANSION", "Expansion rate",
       chain->expansion() > 0 ? std::optional<std::uint64_t>(chain->expansion()) : std::nullopt},
  };
  std::span<const Property> wanted = properties;
  if (call.arg_count() == 3) {
    const auto found = std::ranges::find_if(
        wanted, [&](const Property& each) { return is_keyword(call.arg(2), each.keyword); });
    if (found == wanted.end()) return call.reply_error("Invalid information value");
    wanted = {found, 1};
  }

  ReplyWriter& reply = call.reply();
  const bool has_titles = wanted.size() > 1 || reply.resp3();
  has_titles ? reply.map(wanted.size()) : reply.array(1);
  for (const Property& property : wanted) {
    if (has_titles) reply.status(property.title);
    property.value ? reply.count(*property.value) : reply.null();
  }
}

void describe_filters(Call& call) {
  const auto* chain = call.read<BloomChain>(call.key());
  if (chain == nullptr) return call.reply_error(kErrNoFilter);
  call.reply().array(1 + chain->size());
  call.reply().bulk(fmt::format("size:{}", chain->total(&SubFilterShape::items)));
  for (const SubFilterShape& filter : chain->filters()) {
    call.reply().bulk(fmt::format(
        "bytes:{} bits:{} hashes:{} hashwidth:64 capacity:{} size:{} ratio:{:g}", filter.bytes,
        8 * filter.bytes, filter.hashes, filter.capacity, filter.items, filter.error_rate));
  }
}

// clang-format off
constexpr Command kFilterCommands[] = {
    {.name = "bf.reserve", .run = reserve, .arity = -4, .flags = kWrite | kDenyOom | kFast, .keys = {key_at(1, kRW | kInsert)},
     .since = "8.0.0", .syntax = "key error_rate capacity [EXPANSION expansion] [NONSCALING]", .summary = "Makes an empty Bloom filter.",
     .differs = "A filter may get a few more bits than in Redis, so that it keeps its error rate. It is limited by `proto-max-bulk-len`."},
    {.name = "bf.add", .run = add<Answer::single>, .arity = 3, .flags = kWrite | kDenyOom, .keys = {key_at(1, kRW | kInsert)},
     .since = "8.0.0", .syntax = "key item", .summary = "Adds an item, and says whether it is new."},
    {.name = "bf.madd", .run = add<Answer::list>, .arity = -3, .flags = kWrite | kDenyOom, .keys = {key_at(1, kRW | kInsert)},
     .since = "8.0.0", .syntax = "key item [item ...]", .summary = "Adds items, and says of each whether it is new."},
    {.name = "bf.insert", .run = insert, .arity = -4, .flags = kWrite | kDenyOom, .keys = {key_at(1, kRW | kInsert)},
     .since = "8.0.0", .syntax = "key [CAPACITY capacity] [ERROR error] [EXPANSION expansion] [NOCREATE] [NONSCALING] ITEMS item [item ...]",
     .summary = "Adds items, with the settings for the filter if it is missing."},
    {.name = "bf.exists", .run = exists<Answer::single>, .arity = 3, .flags = kReadOnly, .keys = {key_at(1, kRO | kAccess)},
     .since = "8.0.0", .syntax = "key item", .summary = "Says whether an item may have been added."},
    {.name = "bf.mexists", .run = exists<Answer::list>, .arity = -3, .flags = kReadOnly, .keys = {key_at(1, kRO | kAccess)},
     .since = "8.0.0", .syntax = "key item [item ...]", .summary = "Says of each item whether it may have been added."},
    {.name = "bf.card", .run = card, .arity = 2, .flags = kReadOnly | kFast, .keys = {key_at(1, kRO | kAccess)},
     .since = "8.0.0", .syntax = "key", .summary = "Counts the items that were new when they were added."},
    {.name = "bf.info", .run = info, .arity = -2, .flags = kReadOnly | kFast, .keys = {key_at(1, kRO | kAccess)},
     .since = "8.0.0", .syntax = "key [CAPACITY | SIZE | FILTERS | ITEMS | EXPANSION]", .summary = "Describes a Bloom filter."},
    {.name = "bf.debug", .run = describe_filters, .arity = 2, .flags = kReadOnly, .keys = {key_at(1, kRO | kAccess)},
     .since = "8.0.0", .syntax = "key", .summary = "Describes each sub-filter."},
};
// clang-format on

}  // namespace

void add_bloom_commands(CommandTable& table) {
  table.add(Group::bloom, kFilterCommands);
  add_bloom_chunk_commands(table);
}

}  // namespace inlay::detail

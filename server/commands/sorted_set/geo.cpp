// Places: sorted-set members whose scores are geohashes.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "server/commands/collections.hpp"
#include "server/commands/sorted_set/commands.hpp"
#include "storage/types/sorted_set/geohash.hpp"

namespace inlay::detail {
namespace {

GeoPoint read_point(const Call& call, ArgReader& args) {
  const GeoPoint point{to_double(call, args.next()), to_double(call, args.next())};
  if (!point.is_on_map()) {
    call.reject(fmt::format("ERR invalid longitude,latitude pair {:f},{:f}", point.longitude,
                            point.latitude));
    return {};
  }
  return point;
}

double to_meters_per_unit(const Call& call, std::string_view unit) {
  if (is_keyword(unit, "m")) return 1;
  if (is_keyword(unit, "km")) return 1000;
  if (is_keyword(unit, "ft")) return 0.3048;
  if (is_keyword(unit, "mi")) return 1609.34;
  call.reject("ERR unsupported unit provided. please use M, KM, FT, MI");
  return 1;
}

std::optional<GeoPoint> locate(const SortedSet* places, std::string_view member) {
  const auto score = places != nullptr ? places->score(member) : std::nullopt;
  return score ? std::optional(geo_point(*score)) : std::nullopt;
}

void reply_point(ReplyWriter& reply, GeoPoint point) {
  reply.array(2);
  reply.real(point.longitude);
  reply.real(point.latitude);
}

void reply_distance(ReplyWriter& reply, double distance) {
  const long long ticks = std::llrint(distance * 10'000);
  reply.bulk(fmt::format("{}.{:04}", ticks / 10'000, ticks % 10'000));
}

void geoadd(Call& call) {
  AddOptions options;
  ArgReader args(call, call.args_from(2));
  while (accept_flag(args, "NX", options.only_new) ||
         accept_flag(args, "XX", options.only_existing) ||
         accept_flag(args, "CH", options.count_changed)) {
  }
  if (!args || args.rest().size() % 3 != 0) return call.reply_error(kErrSyntax);
  if (options.only_new && options.only_existing) return call.reply_error(kErrSyntax);

  std::vector<ScoredMember> members;
  while (args) members.push_back({geo_score(read_point(call, args)), args.next()});
  add_members(call, options, members);
}

void geopos(Call& call) {
  const auto* places = call.read<SortedSet>(call.key());
  call.reply().array(call.arg_count() - 2);
  for (const std::string_view member : call.args_from(2)) {
    const auto point = locate(places, member);
    point ? reply_point(call.reply(), *point) : call.reply().null_array();
  }
}

void geohash(Call& call) {
  const auto* places = call.read<SortedSet>(call.key());
  call.reply().array(call.arg_count() - 2);
  for (const std::string_view member : call.args_from(2)) {
    const auto point = locate(places, member);
    point ? call.reply().bulk(geohash_text(*point)) : call.reply().null();
  }
}

void geodist(Call& call) {
  if (call.arg_count() > 5) return call.reply_error(kErrSyntax);
  const double meters_per_unit = call.arg_count() == 5 ? to_meters_per_unit(call, call.arg(4)) : 1;
  const auto* places = call.read<SortedSet>(call.key());
  const auto from = locate(places, call.arg(2));
  const auto to = locate(places, call.arg(3));
  if (!from || !to) return call.reply().null();
  reply_distance(call.reply(), distance_in_meters(*from, *to) / meters_per_unit);
}

// Which arguments a search command takes.
enum class Syntax : std::uint8_t { around_point, around_member, named_options };
enum class Storing : std::uint8_t { never, by_option, always };

struct Search {
  const SortedSet* places = nullptr;
  GeoArea area;
  std::optional<SortOrder> order;
  std::size_t count = SIZE_MAX;
  bool any = false;  // Stop at the first `count`, near or not.
  bool with_distance = false;
  bool with_hash = false;
  bool with_point = false;
  std::optional<std::string_view> destination;
  bool store_distance = false;

  std::size_t extras() const { return std::size_t{with_distance} + with_hash + with_point; }
};

class SearchParser {
 public:
  SearchParser(Call& call, Syntax syntax, Storing storing)
      : call_(call), args_(call, call.args_from(1)), syntax_(syntax), storing_(storing) {
    if (storing == Storing::always) search_.destination = args_.next();
    search_.places = call.read<SortedSet>(args_.next());
  }

  Search parse() {
    if (syntax_ == Syntax::around_point) {
      center_on_point();
      read_circle();
    } else if (syntax_ == Syntax::around_member) {
      center_on_member();
      // Without the key, Redis does not look at the radius and its unit.
      search_.places != nullptr ? read_circle() : static_cast<void>(args_.take(2));
    }
    while (args_) {
      if (!accept_output_option() && !accept_store_option() && !accept_area_option()) {
        call_.reject(kErrSyntax);
      }
    }
    if (!call_.has_failed()) check_combination();
    return search_;
  }

 private:
  void center_on_point() {
    search_.area.center = read_point(call_, args_);
    has_point_ = true;
  }

  void center_on_member() {
    const auto point = locate(search_.places, args_.next());
    if (search_.places != nullptr && !point)
      call_.reject("ERR could not decode requested zset member");
    search_.area.center = point.value_or(GeoPoint());
    has_member_ = true;
  }

  void read_circle() {
    const double radius = to_double(call_, args_.next(), "ERR need numeric radius");
    if (radius < 0) call_.reject("ERR radius cannot be negative");
    search_.area = {search_.area.center, false, radius, radius,
                    to_meters_per_unit(call_, args_.next())};
    has_circle_ = true;
  }

  void read_box() {
    const double width = to_double(call_, args_.next(), "ERR need numeric width");
    const double height = to_double(call_, args_.next(), "ERR need numeric height");
    if (width < 0 || height < 0) call_.reject("ERR height or width cannot be negative");
    const double meters_per_unit = to_meters_per_unit(call_, args_.next());
    search_.area = {search_.area.center, true, width / 2, height / 2, meters_per_unit};
  }

  bool accept_area_option() {
    if (syntax_ != Syntax::named_options) return false;
    if (!has_point_ && args_.accept("FROMMEMBER", 1)) {
      center_on_member();
    } else if (!has_member_ && args_.accept("FROMLONLAT", 2)) {
      center_on_point();
    } else if (!search_.area.is_box && args_.accept("BYRADIUS", 2)) {
      read_circle();
    } else if (!has_circle_ && args_.accept("BYBOX", 3)) {
      read_box();
    } else {
      return false;
    }
    return true;
  }

  bool accept_output_option() {
    if (args_.accept("ASC")) {
      search_.order = SortOrder::ascending;
    } else if (args_.accept("DESC")) {
      search_.order = SortOrder::descending;
    } else if (args_.accept("COUNT", 1)) {
      const std::int64_t count = to_integer(call_, args_.next());
      if (count <= 0) call_.reject("ERR COUNT must be > 0");
      search_.count = static_cast<std::size_t>(count);
    } else {
      return accept_flag(args_, "WITHDIST", search_.with_distance) ||
             accept_flag(args_, "WITHHASH", search_.with_hash) ||
             accept_flag(args_, "WITHCOORD", search_.with_point) ||
             accept_flag(args_, "ANY", search_.any);
    }
    return true;
  }

  bool accept_store_option() {
    if (storing_ == Storing::never) return false;
    const bool names_key = storing_ == Storing::by_option;
    const bool distances = args_.accept("STOREDIST");
    if (!distances && !(names_key && args_.accept("STORE"))) return false;
    search_.store_distance = distances;
    if (names_key) search_.destination = args_.next();
    return true;
  }

  void check_combination() {
    if (search_.destination && search_.extras() > 0) {
      call_.reject(fmt::format(
          "ERR {} is not compatible with WITHDIST, WITHHASH and WITHCOORD options",
          storing_ == Storing::always ? "GEOSEARCHSTORE" : "STORE option in GEORADIUS"));
    }
    if (!has_point_ && !has_member_) {
      call_.reject(fmt::format(
          "ERR exactly one of FROMMEMBER or FROMLONLAT can be specified for {}", call_.arg(0)));
    }
    if (syntax_ == Syntax::named_options && !has_circle_ && !search_.area.is_box) {
      call_.reject(fmt::format("ERR exactly one of BYRADIUS and BYBOX can be specified for {}",
                               call_.arg(0)));
    }
    const bool counted = search_.count != SIZE_MAX;
    if (search_.any && !counted) call_.reject("ERR the ANY argument requires COUNT argument");
    if (counted && !search_.any && !search_.order) search_.order = SortOrder::ascending;
  }

  const Call& call_;
  ArgReader args_;
  Syntax syntax_;
  Storing storing_;
  Search search_;
  bool has_point_ = false;
  bool has_member_ = false;
  bool has_circle_ = false;
};

struct Match {
  ScoredMember place;
  double meters;
  std::size_t position;  // In the order of finding, which breaks ties.
};

std::vector<Match> find_matches(const Search& search) {
  // A cell is read in strides, so that ANY can stop early in a crowded one.
  constexpr std::size_t kStride = 64;
  std::vector<Match> matches;
  if (search.places == nullptr) return matches;

  const std::size_t enough = search.any ? search.count : SIZE_MAX;
  const auto consider = [&](ScoredMember place) {
    if (matches.size() == enough) return;
    if (const auto meters = search.area.reach(geo_point(place.score))) {
      matches.push_back({place, *meters, matches.size()});
    }
  };
  for (const ScoreInterval cell : search.area.cover()) {
    const std::size_t end = search.places->rank_of_score(cell.end, Ties::before);
    std::size_t rank = search.places->rank_of_score(cell.begin, Ties::before);
    for (; rank < end && matches.size() < enough; rank += kStride) {
      search.places->for_each({rank, std::min(rank + kStride, end)}, SortOrder::ascending,
                              consider);
    }
  }

  if (!search.order) return matches;
  const auto comes_first = [&](const Match& a, const Match& b) {
    if (a.meters == b.meters) return a.position < b.position;
    return (a.meters < b.meters) == (search.order == SortOrder::ascending);
  };
  if (matches.size() > search.count) {
    std::ranges::nth_element(matches, matches.begin() + static_cast<std::ptrdiff_t>(search.count),
                             comes_first);
    matches.resize(search.count);
  }
  std::ranges::sort(matches, comes_first);
  return matches;
}

void run_search(Call& call, Syntax syntax, Storing storing) {
  const Search search = SearchParser(call, syntax, storing).parse();
  if (call.has_failed()) return;
  const std::vector<Match> matches = find_matches(search);
  const double meters_per_unit = search.area.meters_per_unit;

  if (search.destination) {
    std::vector<ScoredMember> members;
    members.reserve(matches.size());
    for (const auto& [place, meters, position] : matches) {
      members.push_back(
          {search.store_distance ? meters / meters_per_unit : place.score, place.member});
    }
    return store_members(call, *search.destination, members,
                         storing == Storing::always ? "geosearchstore" : "georadiusstore");
  }

  ReplyWriter& reply = call.reply();
  reply.array(matches.size());
  for (const auto& [place, meters, position] : matches) {
    if (search.extras() > 0) reply.array(1 + search.extras());
    reply.bulk(place.member);
    if (search.with_distance) reply_distance(reply, meters / meters_per_unit);
    if (search.with_hash) reply.integer(static_cast<std::int64_t>(place.score));
    if (search.with_point) reply_point(reply, geo_point(place.score));
  }
}

template <Syntax kSyntax, Storing kStoring = Storing::never>
void search(Call& call) {
  run_search(call, kSyntax, kStoring);
}

// The last STORE or STOREDIST names the destination, where a key specification finds the first.
template <std::size_t kFirstOption>
std::vector<KeyUse> radius_keys(Args args) {
  std::vector<KeyUse> keys = {{1, kRO | kAccess}};
  for (std::size_t i = kFirstOption; i + 1 < args.size(); ++i) {
    if (!is_keyword(args[i], "STORE") && !is_keyword(args[i], "STOREDIST")) continue;
    keys.resize(1);
    keys.push_back({++i, kOW | kUpdate});
  }
  return keys;
}

constexpr std::string_view kSeveralStores =
    "Given several STORE or STOREDIST options, COMMAND GETKEYS and ACLs see the last, which is the "
    "one written. Redis sees the first of each.";

constexpr KeySpec kReadsPlaces = key_at(1, kRO | kAccess);

// clang-format off
constexpr Command kGeoCommands[] = {
    {.name = "geoadd", .run = geoadd, .arity = -5, .flags = kWrite | kDenyOom,
     .keys = {key_at(1, kRW | kUpdate)}, .since = "3.2.0",
     .syntax = "key [NX | XX] [CH] longitude latitude member [longitude latitude member ...]",
     .summary = "Adds places, or moves them."},
    {.name = "geopos", .run = geopos, .arity = -2, .flags = kReadOnly, .keys = {kReadsPlaces},
     .since = "3.2.0", .syntax = "key [member [member ...]]",
     .summary = "Returns the longitude and latitude of places."},
    {.name = "geohash", .run = geohash, .arity = -2, .flags = kReadOnly, .keys = {kReadsPlaces},
     .since = "3.2.0", .syntax = "key [member [member ...]]",
     .summary = "Returns the standard geohash strings of places."},
    {.name = "geodist", .run = geodist, .arity = -4, .flags = kReadOnly, .keys = {kReadsPlaces},
     .since = "3.2.0", .syntax = "key member1 member2 [M | KM | FT | MI]",
     .summary = "Returns the distance between two places."},
    {.name = "geosearch", .run = search<Syntax::named_options>, .arity = -7, .flags = kReadOnly,
     .keys = {kReadsPlaces}, .since = "6.2.0",
     .syntax = "key <FROMMEMBER member | FROMLONLAT longitude latitude> "
               "<BYRADIUS radius unit | BYBOX width height unit> [ASC | DESC] [COUNT count [ANY]] "
               "[WITHCOORD] [WITHDIST] [WITHHASH]",
     .summary = "Returns the places within a circle or a box."},
    {.name = "geosearchstore", .run = search<Syntax::named_options, Storing::always>, .arity = -8,
     .flags = kWrite | kDenyOom, .keys = {key_at(1, kOW | kUpdate), key_at(2, kRO | kAccess)},
     .since = "6.2.0",
     .syntax = "destination source <FROMMEMBER member | FROMLONLAT longitude latitude> "
               "<BYRADIUS radius unit | BYBOX width height unit> [ASC | DESC] [COUNT count [ANY]] [STOREDIST]",
     .summary = "Stores the places within a circle or a box, or their distances."},
    {.name = "georadius", .run = search<Syntax::around_point, Storing::by_option>, .arity = -6,
     .flags = kWrite | kDenyOom,
     .keys = {kReadsPlaces, keys_after("STORE", 6, kOW | kUpdate), keys_after("STOREDIST", 6, kOW | kUpdate)},
     .find_keys = radius_keys<6>, .since = "3.2.0",
     .syntax = "key longitude latitude radius unit [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] "
               "[ASC | DESC] [STORE key | STOREDIST key]",
     .summary = "Returns or stores the places within a distance of a point.",
     .differs = kSeveralStores},
    {.name = "georadius_ro", .run = search<Syntax::around_point>, .arity = -6, .flags = kReadOnly,
     .keys = {kReadsPlaces}, .since = "3.2.10",
     .syntax = "key longitude latitude radius unit [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] "
               "[ASC | DESC]",
     .summary = "Returns the places within a distance of a point."},
    {.name = "georadiusbymember", .run = search<Syntax::around_member, Storing::by_option>, .arity = -5,
     .flags = kWrite | kDenyOom,
     .keys = {kReadsPlaces, keys_after("STORE", 5, kOW | kUpdate), keys_after("STOREDIST", 5, kOW | kUpdate)},
     .find_keys = radius_keys<5>, .since = "3.2.0",
     .syntax = "key member radius unit [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC | DESC] "
               "[STORE key | STOREDIST key]",
     .summary = "Returns or stores the places within a distance of one of them.",
     .differs = kSeveralStores},
    {.name = "georadiusbymember_ro", .run = search<Syntax::around_member>, .arity = -5, .flags = kReadOnly,
     .keys = {kReadsPlaces}, .since = "3.2.10",
     .syntax = "key member radius unit [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC | DESC]",
     .summary = "Returns the places within a distance of one of them."},
};
// clang-format on

}  // namespace

void add_geo_commands(CommandTable& table) { table.add(Group::geo, kGeoCommands); }

}  // namespace inlay::detail

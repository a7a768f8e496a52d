#include "storage/types/sorted_set/geohash.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <string_view>

namespace inlay::detail {
namespace {

constexpr int kFinestZoom = 26;  // Bits per coordinate.
constexpr double kEarthRadius = 6372797.560856;
constexpr double kHalfEquator = 20037726.37;
constexpr double kRadiansPerDegree = std::numbers::pi / 180;

double radians(double angle) { return angle * kRadiansPerDegree; }
double degrees(double angle) { return angle / kRadiansPerDegree; }

// The degrees from -limit to limit, cut into 2^zoom strips.
struct Axis {
  double limit;

  std::uint32_t strip_of(double angle, int zoom) const {
    return static_cast<std::uint32_t>(std::ldexp((angle + limit) / (2 * limit), zoom));
  }
  double start_of(std::uint32_t strip, int zoom) const {
    return -limit + std::ldexp(strip, -zoom) * (2 * limit);
  }
  double end_of(std::uint32_t strip, int zoom) const { return start_of(strip + 1, zoom); }
  double middle_of(std::uint32_t strip, int zoom) const {
    return std::clamp((start_of(strip, zoom) + end_of(strip, zoom)) / 2, -limit, limit);
  }
};

constexpr Axis kLongitudes{180};
constexpr Axis kLatitudes{85.05112878};
constexpr Axis kLatitudesToThePoles{90};

constexpr std::array<std::uint64_t, 6> kBitGroups = {0x5555555555555555, 0x3333333333333333,
                                                     0x0f0f0f0f0f0f0f0f, 0x00ff00ff00ff00ff,
                                                     0x0000ffff0000ffff, 0x00000000ffffffff};

std::uint64_t spread_to_even_bits(std::uint64_t bits) {
  for (unsigned i = 5; i-- > 0;) bits = (bits | bits << (1U << i)) & kBitGroups[i];
  return bits;
}

std::uint32_t gather_even_bits(std::uint64_t bits) {
  bits &= kBitGroups[0];
  for (unsigned i = 0; i < 5; ++i) bits = (bits | bits >> (1U << i)) & kBitGroups[i + 1];
  return static_cast<std::uint32_t>(bits);
}

struct Step {
  int east;
  int north;
};

struct Cell {
  std::uint32_t column;
  std::uint32_t row;
  int zoom;

  static Cell around(GeoPoint point, int zoom, Axis latitudes = kLatitudes) {
    return {kLongitudes.strip_of(point.longitude, zoom), latitudes.strip_of(point.latitude, zoom),
            zoom};
  }

  // Both axes wrap around.
  Cell moved(Step step) const {
    const auto move = [this](std::uint32_t strip, int by) {
      return by == 0 ? strip : (strip + static_cast<std::uint32_t>(by)) & ((1U << zoom) - 1);
    };
    return {move(column, step.east), move(row, step.north), zoom};
  }

  double west() const { return kLongitudes.start_of(column, zoom); }
  double east() const { return kLongitudes.end_of(column, zoom); }
  double south() const { return kLatitudes.start_of(row, zoom); }
  double north() const { return kLatitudes.end_of(row, zoom); }

  std::uint64_t bits() const { return spread_to_even_bits(column) << 1 | spread_to_even_bits(row); }
  ScoreInterval scores() const {
    const int shift = 2 * (kFinestZoom - zoom);
    return {static_cast<double>(bits() << shift), static_cast<double>((bits() + 1) << shift)};
  }
};

// ZADD can give a member any score. This reads it as Redis does on x86-64.
std::uint64_t bits_of(double score) {
  if (score >= 0x1p64) return 0;
  if (score >= 0) return static_cast<std::uint64_t>(score);
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(std::max(score, -0x1p63)));
}

double meters_along_meridian(GeoPoint from, GeoPoint to) {
  return kEarthRadius * std::abs(radians(to.latitude) - radians(from.latitude));
}

// A zoom whose cells are about as large as the radius, or larger.
int zoom_for(double meters, double latitude) {
  if (meters == 0) return kFinestZoom;
  int zoom = -1;
  while (std::ldexp(meters, zoom + 1) < kHalfEquator) ++zoom;
  // Cells narrow towards the poles.
  if (std::abs(latitude) > 66) --zoom;
  if (std::abs(latitude) > 80) --zoom;
  return std::clamp(zoom, 1, kFinestZoom);
}

struct Bounds {
  double west, east, south, north;
};

Bounds bounds_of(const GeoArea& area) {
  const auto [longitude, latitude] = area.center;
  const double rise = degrees(area.meters_per_unit * area.half_height / kEarthRadius);
  // A width spans the most degrees at the edge that is nearer to a pole.
  const double edge = latitude < 0 ? latitude - rise : latitude + rise;
  const double run =
      degrees(area.meters_per_unit * area.half_width / kEarthRadius / std::cos(radians(edge)));
  return {longitude - run, longitude + run, latitude - rise, latitude + rise};
}

bool neighbours_fall_short(const Cell& cell, const Bounds& bounds) {
  return cell.moved({0, 1}).north() < bounds.north || cell.moved({0, -1}).south() > bounds.south ||
         cell.moved({1, 0}).east() < bounds.east || cell.moved({-1, 0}).west() > bounds.west;
}

bool ends_before(const Bounds& bounds, const Cell& cell, Step step) {
  return (step.north > 0 && cell.north() > bounds.north) ||
         (step.north < 0 && cell.south() < bounds.south) ||
         (step.east > 0 && cell.east() > bounds.east) ||
         (step.east < 0 && cell.west() < bounds.west);
}

}  // namespace

bool GeoPoint::is_on_map() const {
  return std::abs(longitude) <= kLongitudes.limit && std::abs(latitude) <= kLatitudes.limit;
}

double geo_score(GeoPoint point) { return Cell::around(point, kFinestZoom).scores().begin; }

GeoPoint geo_point(double score) {
  const std::uint64_t bits = bits_of(score);
  return {kLongitudes.middle_of(gather_even_bits(bits >> 1), kFinestZoom),
          kLatitudes.middle_of(gather_even_bits(bits), kFinestZoom)};
}

std::string geohash_text(GeoPoint point) {
  constexpr std::string_view kDigits = "0123456789bcdefghjkmnpqrstuvwxyz";
  const std::uint64_t bits = Cell::around(point, kFinestZoom, kLatitudesToThePoles).bits();
  std::string text;
  for (int shift = 2 * kFinestZoom - 5; shift >= 0; shift -= 5) text += kDigits[bits >> shift & 31];
  return text + '0';  // The bits run out before the last digit.
}

// The haversine formula.
double distance_in_meters(GeoPoint from, GeoPoint to) {
  const double across = std::sin((radians(to.longitude) - radians(from.longitude)) / 2);
  if (across == 0) return meters_along_meridian(from, to);
  const double from_latitude = radians(from.latitude);
  const double to_latitude = radians(to.latitude);
  const double along = std::sin((to_latitude - from_latitude) / 2);
  const double haversine =
      along * along + std::cos(from_latitude) * std::cos(to_latitude) * across * across;
  // Rounding can take it past one between antipodes.
  return 2 * kEarthRadius * std::asin(std::min(std::sqrt(haversine), 1.0));
}

std::optional<double> GeoArea::reach(GeoPoint point) const {
  const double east_west = half_width * meters_per_unit;
  if (is_box && (meters_along_meridian(point, center) > half_height * meters_per_unit ||
                 distance_in_meters(point, {center.longitude, point.latitude}) > east_west)) {
    return std::nullopt;
  }
  const double meters = distance_in_meters(center, point);
  if (!is_box && meters > east_west) return std::nullopt;
  return meters;
}

std::vector<ScoreInterval> GeoArea::cover() const {
  constexpr std::array<Step, 9> kSteps = {
      {{0, 0}, {0, 1}, {0, -1}, {1, 0}, {-1, 0}, {1, 1}, {-1, 1}, {1, -1}, {-1, -1}}};

  const double radius =
      is_box ? std::sqrt(half_width * half_width + half_height * half_height) : half_width;
  const Bounds bounds = bounds_of(*this);
  Cell cell = Cell::around(center, zoom_for(radius * meters_per_unit, center.latitude));
  if (cell.zoom > 1 && neighbours_fall_short(cell, bounds)) {
    cell = Cell::around(center, cell.zoom - 1);
  }

  std::vector<ScoreInterval> cells;
  for (const Step step : kSteps) {
    if (cell.zoom > 1 && ends_before(bounds, cell, step)) continue;
    // On a map of two by two cells, opposite neighbours are the same.
    const ScoreInterval scores = cell.moved(step).scores();
    if (std::ranges::find(cells, scores) == cells.end()) cells.push_back(scores);
  }
  return cells;
}

}  // namespace inlay::detail

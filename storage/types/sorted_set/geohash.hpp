#pragma once

// Places on Earth as sorted-set scores: 26 bits each of longitude and latitude, interleaved, so
// that a cell of the map is a range of scores. Scores and distances agree with Redis's to the last
// bit, which fixes the order of the arithmetic. Any thread may use these.

#include <optional>
#include <string>
#include <vector>

namespace inlay::detail {

// In degrees.
struct GeoPoint {
  double longitude = 0;
  double latitude = 0;

  // The map is Web Mercator's, which stops short of the poles.
  bool is_on_map() const;
};

// The point must be on the map.
double geo_score(GeoPoint point);
// The middle of a score's cell. Any score gives some point on the map.
GeoPoint geo_point(double score);
// The standard eleven-character geohash.
std::string geohash_text(GeoPoint point);
double distance_in_meters(GeoPoint from, GeoPoint to);

// The scores from `begin` up to but not including `end`.
struct ScoreInterval {
  double begin;
  double end;

  friend bool operator==(const ScoreInterval&, const ScoreInterval&) = default;
};

// A circle, or a box along the meridians, measured in units of `meters_per_unit`.
struct GeoArea {
  GeoPoint center;
  bool is_box = false;
  double half_width = 0;  // A circle's radius, like `half_height`.
  double half_height = 0;
  double meters_per_unit = 1;

  // Meters from the center, if the point is inside.
  std::optional<double> reach(GeoPoint point) const;
  // Up to nine cells to search, in the order in which an unsorted search reports them.
  std::vector<ScoreInterval> cover() const;
};

}  // namespace inlay::detail

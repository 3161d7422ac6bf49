#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "saliency/edges.h"

namespace sketchtex::photo {
namespace {

// Lengths are in working pixels. Lines nearer the border than this are mostly a photo's frame.
constexpr int kMargin = 5;
// About one grey level in a step; anything less is rounding.
constexpr float kFaintest = 0.005f;
// A line starts only among the strongest kMostInk page sides of edge, and at kShareOfBest of the
// strongest one side or more. It then goes on down to kWeakShare of that level.
constexpr float kMostInk = 6, kShareOfBest = 0.25f, kWeakShare = 0.4f;
constexpr std::size_t kSmallestPiece = 18, kShortestStroke = 4;

using Offsets = std::vector<int>;
enum Mark : std::uint8_t { kPaper, kWeak, kInk, kDrawn };

// The pixels at which the magnitude peaks across the edge.
Offsets ridges_of(const Edges& edges) {
  const Plane& plane = edges.magnitude;
  const int stride = static_cast<int>(plane.stride()), width = static_cast<int>(plane.columns());
  Offsets ridges, row(width), peaks(width);
  for (int y = kMargin; y < static_cast<int>(plane.rows()) - kMargin; ++y) {
    const std::uint8_t* across = edges.across[y];
    const float *own = plane[y], *up = plane[y - 1], *down = plane[y + 1];
    for (int x = kMargin; x < width - kMargin; ++x) {
      const auto peak = [&](Across way, float behind, float ahead) {
        return (across[x] == way) & (own[x] >= behind) & (own[x] > ahead);
      };
      peaks[x] =
          (own[x] > kFaintest) &
          (peak(kEast, own[x - 1], own[x + 1]) | peak(kSouth, up[x], down[x]) |
           peak(kSouthEast, up[x - 1], down[x + 1]) | peak(kSouthWest, up[x + 1], down[x - 1]));
    }
    int count = 0;
    for (int x = kMargin; x < width - kMargin; ++x) row[count] = y * stride + x, count += peaks[x];
    ridges.insert(ridges.end(), row.begin(), row.begin() + count);
  }
  return ridges;
}

float starting_level(const Offsets& ridges, const Plane& strength) {
  std::vector<float> levels(ridges.size());
  std::ranges::transform(ridges, levels.begin(), [&](int at) { return strength[0][at]; });
  const float side = std::sqrt(static_cast<float>(strength.rows() * strength.columns()));
  // Each call leaves only the levels down to the one that it returns.
  const auto level_after = [&](float sides) {
    const auto rank = std::min(levels.size() - 1, static_cast<std::size_t>(sides * side));
    std::ranges::nth_element(levels, levels.begin() + rank, std::greater());
    levels.resize(rank + 1);
    return levels.back();
  };
  const float affordable = level_after(kMostInk);
  return std::max(affordable, kShareOfBest * level_after(1));
}

class Tracer {
 public:
  Tracer(const Plane& strength, const Offsets& ridges, float weak)
      : stride_(static_cast<int>(strength.stride())),
        around_{1, stride_, -1, -stride_, stride_ + 1, stride_ - 1, -stride_ - 1, -stride_ + 1},
        marks_(strength.rows() * stride_) {
    for (const int at : ridges) marks_[at] = strength[0][at] >= weak ? kWeak : kPaper;
  }

  // Adds the strokes of all that is joined to `seed`, unless it is drawn already, or a speck.
  void draw_from(int seed, std::vector<Stroke>& strokes) {
    if (marks_[seed] != kWeak) return;
    Offsets piece{seed};
    marks_[seed] = kInk;
    for (std::size_t i = 0; i < piece.size(); ++i) {
      for (const int step : around_) {
        if (const int at = piece[i] + step; marks_[at] == kWeak)
          marks_[at] = kInk, piece.push_back(at);
      }
    }
    if (piece.size() < kSmallestPiece) return;
    for (const int start : piece) {
      if (marks_[start] != kInk) continue;
      Offsets path{start};
      marks_[start] = kDrawn;
      extend(path);
      std::ranges::reverse(path);
      extend(path);
      if (path.size() < kShortestStroke) continue;
      join(path);
      std::ranges::reverse(path);
      join(path);
      strokes.push_back(smoothed(path));
    }
  }

 private:
  // Side neighbours come first, or the corners of a staircase would be left behind.
  void extend(Offsets& path) {
    for (bool moved = true; moved;) {
      const auto step =
          std::ranges::find_if(around_, [&](int s) { return marks_[path.back() + s] == kInk; });
      if ((moved = step != around_.end())) marks_[path.emplace_back(path.back() + *step)] = kDrawn;
    }
  }

  // Closes a loop, or meets the stroke that this one branches from.
  void join(Offsets& path) const {
    for (const int step : around_) {
      const int at = path.back() + step;
      if (marks_[at] == kDrawn && std::find(path.end() - 4, path.end(), at) == path.end())
        return path.push_back(at);
    }
  }

  // Every other point, as the mean of up to five. The ends stay where they are.
  Stroke smoothed(const Offsets& path) const {
    const int last = static_cast<int>(path.size()) - 1;
    Stroke stroke;
    for (int next = 0; next <= last + 1; next += 2) {
      const int i = std::min(next, last), reach = std::min({2, i, last - i});
      int x = 0, y = 0;
      for (int j = i - reach; j <= i + reach; ++j) x += path[j] % stride_, y += path[j] / stride_;
      const auto count = static_cast<float>(2 * reach + 1);
      stroke.push_back(
          {static_cast<float>(x) / count + 0.5f, static_cast<float>(y) / count + 0.5f});
    }
    return stroke;
  }

  int stride_;
  std::array<int, 8> around_;
  std::vector<Mark> marks_;
};

}  // namespace

std::vector<Stroke> trace(const Edges& edges, int width, int height) {
  const Offsets ridges = ridges_of(edges);
  if (ridges.empty()) return {};
  const Plane& strength = edges.strength;
  const float level = starting_level(ridges, strength);
  Tracer tracer(strength, ridges, kWeakShare * level);
  std::vector<Stroke> strokes;
  for (const int at : ridges) {
    if (strength[0][at] >= level) tracer.draw_from(at, strokes);
  }
  const Point zoom{static_cast<float>(width) / static_cast<float>(strength.columns()),
                   static_cast<float>(height) / static_cast<float>(strength.rows())};
  for (Stroke& stroke : strokes) {
    for (Point& p : stroke) p = {p.x * zoom.x, p.y * zoom.y};
  }
  return strokes;
}

}  // namespace sketchtex::photo

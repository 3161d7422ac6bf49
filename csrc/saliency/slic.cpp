#include <algorithm>
#include <array>
#include <cmath>

#include "image/lab.h"
#include "saliency/sampling.h"
#include "saliency/superpixels.h"

namespace sketchtex::photo {
namespace {

constexpr int kCount = 250, kRounds = 3;
constexpr float kCompactness = 10;
// All but the last round look at this many rows of each cell, different ones each time.
constexpr int kSampledRows = 2;
// With fewer cells across, a thin photo would be all border.
constexpr int kLeastCells = 5;

// In working pixels, which need not be square.
struct Cell {
  int width, height;

  // The map's accuracy needs few pixels. A large photo gets more, for the sake of its outline.
  static Cell of(const ImageView& photo) {
    const double side = std::sqrt(1.0 * photo.width * photo.height / kCount);
    const int steps = std::min(3, static_cast<int>(side / 32 + 0.5));
    return steps > 1 ? Cell{steps * kCellStep, steps * 12} : Cell{kCellStep, 8};
  }
};

// Rows of L, a and b take turns.
struct Lab {
  Table<float> table;

  std::size_t width() const { return table.columns(); }
  std::size_t height() const { return table.rows() / 3; }
  std::array<const float*, 3> row(std::size_t y) const {
    return {table[3 * y], table[3 * y + 1], table[3 * y + 2]};
  }
};

Lab sample_lab(const ImageView& photo, int width, int height) {
  Table<float> table(3 * height, width);
  const float* light = linear_light();
  sample_boxes(photo, width, height, [&](int x, int y, auto... levels) {
    int row = 3 * y;
    ((table[row++][x] = light[static_cast<int>(levels + 0.5f)]), ...);
  });
  for (int y = 0; y < height; ++y)
    loops().to_lab(table[3 * y], table[3 * y + 1], table[3 * y + 2], width);
  return {std::move(table)};
}

// k-means on colour and place. The grid of centres has a border of ones that no pixel is near.
class Clusters {
 public:
  Clusters(const Lab& lab, Cell cell)
      : lab_(lab),
        cell_(cell),
        columns_(static_cast<int>(lab.width()) / cell_.width),
        rows_(static_cast<int>(lab.height()) / cell_.height),
        places_(lab.width()),
        centres_((columns_ + 2) * (rows_ + 2), {1e6f, 0, 0, 0, 0}),
        labels_(lab.height(), lab.width()) {
    for (std::size_t x = 0; x < places_.size(); ++x)
      places_[x] = static_cast<float>(x) * kCompactness / cell_.width;
    const int step = cell_.height / kSampledRows, first_row = step / 2 - 1;
    for (int y = first_row; y < rows_ * cell_.height; y += step) {
      for (int column = 0; column < columns_; ++column)
        std::fill_n(labels_[y] + column * cell_.width, cell_.width,
                    number(y / cell_.height, column));
    }
    move_centres(first_row, step);
  }

  int number(int row, int column) const { return (row + 1) * (columns_ + 2) + column + 1; }
  const Table<std::int32_t>& labels() const { return labels_; }
  std::span<const Centre> centres() const { return centres_; }

  void assign(int first_row, int step) {
    for (int y = first_row; y < rows_ * cell_.height; y += step) {
      const auto [l, a, b] = lab_.row(y);
      loops().assign(l, a, b, places_.data(), place_of_row(y), centres_.data(),
                     number(y / cell_.height - 1, -1), columns_, cell_.width, labels_[y]);
    }
  }

  void move_centres(int first_row, int step) {
    struct alignas(16) Total {
      float l, a, b, x, y, count;
    };
    std::vector<Total> totals(centres_.size());
    for (std::size_t y = first_row; y < labels_.rows(); y += step) {
      const auto [l, a, b] = lab_.row(y);
      const float place = place_of_row(y);
      const std::int32_t* labels = labels_[y];
      // Cell after cell, so that no addition waits for the one before it.
      for (std::size_t lane = 0; lane < kCellStep; ++lane) {
        for (std::size_t x = lane; x < places_.size(); x += kCellStep) {
          Total& t = totals[labels[x]];
          t = {t.l + l[x], t.a + a[x], t.b + b[x], t.x + places_[x], t.y + place, t.count + 1};
        }
      }
    }
    for (std::size_t k = 0; k < totals.size(); ++k) {
      const auto [l, a, b, x, y, count] = totals[k];
      if (count > 0) centres_[k] = {l / count, a / count, b / count, x / count, y / count};
    }
  }

 private:
  float place_of_row(std::size_t y) const {
    return static_cast<float>(y) * kCompactness / cell_.height;
  }

  const Lab& lab_;
  Cell cell_;
  int columns_, rows_;
  std::vector<float> places_;
  std::vector<Centre> centres_;
  Table<std::int32_t> labels_;
};

}  // namespace

Superpixels slic(const ImageView& photo) {
  photo.require_opaque();
  const int columns = std::clamp(
      static_cast<int>(std::lround(std::sqrt(1.0 * kCount * photo.width / photo.height))),
      kLeastCells, kCount / kLeastCells);
  const int rows = (kCount + columns / 2) / columns;
  const Cell cell = Cell::of(photo);
  const Lab lab = sample_lab(photo, columns * cell.width, rows * cell.height);

  Clusters clusters(lab, cell);
  for (int round = 1; round < kRounds; ++round) {
    const int step = cell.height / kSampledRows, first_row = step - round * step / kRounds;
    clusters.assign(first_row, step);
    clusters.move_centres(first_row, step);
  }
  clusters.assign(0, 1);
  const std::vector<Run> runs = connected_runs(clusters.labels(), clusters.centres());

  Labels labels{columns * cell.width, rows * cell.height, 0, {}};
  std::vector<int> areas(clusters.centres().size()), numbers(areas.size());
  for (const Run& run : runs) areas[run.owner] += run.end - run.begin;
  for (int i = 0; i < rows * columns; ++i) {
    const int cluster = rows < columns ? clusters.number(i % rows, i / rows)
                                       : clusters.number(i / columns, i % columns);
    if (areas[cluster] > 0) numbers[cluster] = static_cast<int>(labels.count++);
  }
  // A run is filled in whole vectors, and the next run mends what spills over.
  constexpr int kFill = 16;
  const std::size_t size = lab.width() * lab.height();
  labels.numbers.resize(size + kFill);
  Table<double> colours(labels.count, 3);
  std::vector<std::array<float, 3>> before(lab.width() + 1);  // the sums to the left of each pixel
  const Run* run = runs.data();
  for (int y = 0, start = 0; y < labels.height; ++y, start += labels.width) {
    const auto [l, a, b] = lab.row(y);
    std::array<float, 3> sums{};
    for (int x = 0; x < labels.width; ++x)
      before[x + 1] = sums = {sums[0] + l[x], sums[1] + a[x], sums[2] + b[x]};
    do {
      const auto number = static_cast<std::uint16_t>(numbers[run->owner]);
      for (int i = run->begin; i < run->end; i += kFill)
        std::fill_n(&labels.numbers[i], kFill, number);
      for (int c = 0; c < 3; ++c)
        colours[number][c] += before[run->end - start][c] - before[run->begin - start][c];
    } while (run++->end < start + labels.width);
  }
  labels.numbers.resize(size);
  for (std::size_t cluster = 0; cluster < areas.size(); ++cluster) {
    for (int c = 0; c < 3 && areas[cluster] > 0; ++c)
      colours[numbers[cluster]][c] /= areas[cluster];
  }
  return {std::move(labels), std::move(colours)};
}

}  // namespace sketchtex::photo

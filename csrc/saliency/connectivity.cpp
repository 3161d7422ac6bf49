#include <algorithm>
#include <cmath>
#include <numeric>

#include "saliency/superpixels.h"

namespace sketchtex::photo {
namespace {

struct Pair {
  int first, second;
};

// With no branch, since none could be predicted.
template <class Test>
std::vector<Pair> those(std::vector<Pair> pairs, Test test) {
  std::size_t count = 0;
  for (const Pair pair : pairs) pairs[count] = pair, count += test(pair);
  pairs.resize(count);
  return pairs;
}

std::vector<Run> runs_of(const Table<std::int32_t>& clusters) {
  const int width = static_cast<int>(clusters.columns());
  std::vector<Run> runs;
  runs.reserve(clusters.rows() * width / 4);
  std::vector<int> ends(width);
  for (std::size_t y = 0; y < clusters.rows(); ++y) {
    const std::int32_t* row = clusters[y];
    int count = 0;
    for (int x = 1; x < width; ++x) ends[count] = x, count += row[x] != row[x - 1];
    ends[count++] = width;
    const int offset = static_cast<int>(y) * width;
    runs.resize(runs.size() + count);
    Run* added = &runs[runs.size() - count];
    for (int i = 0, begin = 0; i < count; begin = ends[i++])
      added[i] = {offset + begin, offset + ends[i], row[begin]};
  }
  return runs;
}

// Each run paired with each that it touches in the row above.
std::vector<Pair> contacts_of(const std::vector<Run>& runs, int width) {
  std::vector<Pair> contacts(3 * runs.size());  // The rest is room for the caller.
  std::size_t count = 0;
  int above = 0, below = 0;
  while (runs[below].begin < width) ++below;
  while (below < std::ssize(runs)) {
    contacts[count++] = {above, below};
    const int gap = runs[above].end + width - runs[below].end;
    above += gap <= 0, below += gap >= 0;
  }
  contacts.resize(count);
  return contacts;
}

float colour_distance(const Centre& p, const Centre& q) {
  return (p.l - q.l) * (p.l - q.l) + (p.a - q.a) * (p.a - q.a) + (p.b - q.b) * (p.b - q.b);
}

}  // namespace

std::vector<Run> connected_runs(const Table<std::int32_t>& clusters,
                                std::span<const Centre> centres) {
  const int width = static_cast<int>(clusters.columns());
  std::vector<Run> runs = runs_of(clusters);
  const int count = static_cast<int>(runs.size());
  std::vector<Pair> contacts = contacts_of(runs, width);

  // A piece goes by the number of its first run.
  std::vector<int> piece(count);
  std::iota(piece.begin(), piece.end(), 0);
  const auto find = [&](int run) {
    while (piece[run] != run) run = piece[run] = piece[piece[run]];
    return run;
  };
  const auto within_a_cluster = [&](Pair p) { return runs[p.first].owner == runs[p.second].owner; };
  for (const auto& [above, below] : those(contacts, within_a_cluster)) {
    const int a = find(above), b = find(below);
    piece[std::max(a, b)] = std::min(a, b);
  }
  std::vector<int> areas(count + 1), largest(centres.size(), count);
  for (int run = 0; run < count; ++run)
    areas[piece[run] = piece[piece[run]]] += runs[run].end - runs[run].begin;
  for (int run = 0; run < count; ++run) {
    int& best = largest[runs[run].owner];
    best = areas[run] > areas[best] ? run : best;
  }
  std::vector<int> owners(count, -1);
  for (const int kept : largest) {
    if (kept < count) owners[kept] = runs[kept].owner;
  }

  for (int run = 0, row_end = 0; run < count; ++run) {
    if (runs[run].begin == row_end) {
      row_end += width;
    } else {
      contacts.push_back({run - 1, run});
    }
  }
  for (auto& [a, b] : contacts) a = piece[a], b = piece[b];
  const auto unsettled = [&](Pair p) { return (owners[p.first] | owners[p.second]) < 0; };
  std::vector<float> nearest(count, HUGE_VALF);
  std::vector<int> chosen = owners;
  while (!(contacts = those(std::move(contacts), unsettled)).empty()) {
    for (const auto& [a, b] : contacts) {
      const int stray = owners[a] < 0 ? a : b, owner = std::max(owners[a], owners[b]);
      if (owner < 0) continue;
      const float distance = colour_distance(centres[runs[stray].owner], centres[owner]);
      chosen[stray] = distance < nearest[stray] ? owner : chosen[stray];
      nearest[stray] = std::min(nearest[stray], distance);
    }
    owners = chosen;
  }
  for (int run = 0; run < count; ++run) runs[run].owner = owners[piece[run]];
  return runs;
}

}  // namespace sketchtex::photo

// A search runs on the pieces that stay on the GPU, as one slab, and then on each streamed piece.
// Only each slab's best rows come back.
#include <algorithm>
#include <mutex>

#include "cuda/kernels.h"
#include "cuda/pieces.h"
#include "search/scoring.h"
#include "sketchtex/error.h"

namespace sketchtex::cuda {
namespace {

// These bound a search's memory, SimNet's hidden layers included.
constexpr std::size_t kPairsAtOnce = std::size_t{1} << 18;
constexpr std::size_t kEntriesAtOnce = std::size_t{1} << 24;

struct PlacedPiece {
  Piece* piece;
  std::size_t first_row;  // in the gallery
  Memory memory;
};

// A slab, with what keeps it alive and what turns its slots into the gallery's rows.
class LoadedSlab {
 public:
  struct Block {
    std::size_t first_row, rows;
  };

  LoadedSlab() = default;
  LoadedSlab(const Gallery& gallery, std::vector<PlacedPiece> pieces)
      : pieces_(std::move(pieces)),
        record_{gallery.layout().layers(), gallery.layout().dimension()} {
    std::vector<const std::uint8_t*> records;
    for (const auto& [piece, first_row, memory] : pieces_) {
      for (std::size_t row = 0; row < piece->rows(); row += kBlockRows) {
        records.push_back(static_cast<const std::uint8_t*>(memory.get()) +
                          row / kBlockRows * record_.bytes(kBlockRows));
        blocks_.push_back(
            {first_row + row, std::min<std::size_t>(kBlockRows, piece->rows() - row)});
      }
    }
    if (blocks_.size() >= Entry::kNone / kBlockRows)
      throw Error("A GPU holds at most 4 billion rows.");
    records_ = Buffer<const std::uint8_t*>::of(records);
    live_ = mask([&](std::size_t row) { return gallery.live()[row] != 0; });
  }

  const std::vector<Block>& blocks() const { return blocks_; }
  std::size_t row(std::size_t slot) const {
    return blocks_[slot / kBlockRows].first_row + slot % kBlockRows;
  }

  Slab live() const { return wanting(live_); }
  Slab wanting(const Buffer<std::uint32_t>& wanted) const {
    return {record_, records_.data(), static_cast<std::uint32_t>(blocks_.size()), wanted.data()};
  }

  template <class Wants>
  Buffer<std::uint32_t> mask(Wants wants) const {
    std::vector<std::uint32_t> words(blocks_.size() * kMaskWords);
    for (std::size_t b = 0; b < blocks_.size(); ++b) {
      for (std::size_t r = 0; r < blocks_[b].rows; ++r) {
        words[b * kMaskWords + r / 32] |= std::uint32_t{wants(blocks_[b].first_row + r)} << r % 32;
      }
    }
    return Buffer<std::uint32_t>::of(words);
  }

 private:
  std::vector<PlacedPiece> pieces_;
  Record record_ = {};
  std::vector<Block> blocks_;
  Buffer<const std::uint8_t*> records_;
  Buffer<std::uint32_t> live_;
};

// The queries, uploaded unless they are there already.
class DeviceQueries {
 public:
  DeviceQueries(const Layout& layout, const Codes& queries) : codes_(queries) {
    if (!queries.on_device) {
      values_ = Buffer<std::int8_t>::of({queries.values, queries.count * layout.dimension()});
      scales_ = Buffer<float>::of({queries.scales, queries.count * layout.layers()});
      codes_ = {queries.count, values_.data(), scales_.data(), true};
    }
    if (reinterpret_cast<std::uintptr_t>(codes_.values) % 16 != 0)
      throw Error("Codes on the GPU must be aligned to 16 bytes.");
  }

  const Codes& codes() const { return codes_; }

 private:
  Codes codes_;
  Buffer<std::int8_t> values_;
  Buffer<float> scales_;
};

class CudaScanner final : public Scanner {
 public:
  explicit CudaScanner(std::shared_ptr<const Gallery> shared)
      : Scanner(std::move(shared)), layout_(gallery().layout()) {
    stream();  // Says now what is missing.
    for (const auto& segment : gallery().segments()) pieces_.push_back(pieces_of(segment));
  }

  std::vector<std::vector<Hit>> best_rows(const Codes& queries, const Ranking& ranking,
                                          const RowSearch& search) const override {
    const DeviceQueries all(layout_, queries);
    Buffer<std::int64_t> among;
    if (search.among) {
      std::vector<std::int64_t> ids = *search.among;
      std::ranges::sort(ids);
      among = Buffer<std::int64_t>::of(ids);
    }
    const std::vector<float> weights = coarse_weights(ranking, layout_.layers());
    std::vector<std::vector<Hit>> found(queries.count);
    for_each_slab([&](const LoadedSlab& loaded) {
      const auto filter = search.among ? flag_among(loaded.live(), among) : Buffer<std::uint32_t>();
      const Slab slab = search.among ? loaded.wanting(filter) : loaded.live();
      const auto take = [&](const Codes& some, std::size_t first, const Lists& lists) {
        collect(loaded, rescore(slab, layout_, some, ranking, lists, search.rows), ranking,
                search.rows, std::span(found).subspan(first, some.count));
      };
      if (search.shortlist == 0) {
        const std::size_t step = divide_up(kPairsAtOnce, queries.count);
        for (std::size_t slot = 0; slot < slab.slots(); slot += step) {
          take(all.codes(), 0, list_slots(slab, slot, std::min(step, slab.slots() - slot)));
        }
        return;
      }
      const std::size_t step =
          std::min(divide_up(kPairsAtOnce, search.shortlist),
                   divide_up(kEntriesAtOnce, shortlist_room(slab, layout_, search.shortlist)));
      for (std::size_t first = 0; first < queries.count; first += step) {
        const Codes some = all.codes().part(layout_, first, step);
        take(some, first, shortlist(slab, layout_, some, weights, search.shortlist));
      }
    });
    return found;
  }

  void range_dots(const Codes& queries, std::size_t first, std::size_t count,
                  std::span<std::int64_t> out) const override {
    const DeviceQueries all(layout_, queries);
    const std::size_t layers = layout_.layers();
    const auto inside = [&](std::size_t row) { return row >= first && row - first < count; };
    for_each_slab([&](const LoadedSlab& loaded) {
      const Buffer<std::uint32_t> wanted = loaded.mask(inside);
      const Slab slab = loaded.wanting(wanted);
      const std::vector<std::int64_t> dots =
          code_dots(slab, layout_, all.codes(), list_slots(slab, 0, slab.slots())).to_host();
      for (std::size_t slot = 0; slot < slab.slots(); ++slot) {
        const std::size_t row = loaded.row(slot);
        if (slot % kBlockRows >= loaded.blocks()[slot / kBlockRows].rows || !inside(row)) continue;
        for (std::size_t q = 0; q < queries.count; ++q) {
          std::copy_n(&dots[(q * slab.slots() + slot) * layers], layers,
                      &out[(q * count + row - first) * layers]);
        }
      }
    });
  }

 private:
  template <class Work>
  void for_each_slab(Work work) const {
    place();
    if (!resident_.blocks().empty()) work(resident_);
    for (const PlacedPiece& far : streamed_) {
      work(LoadedSlab(gallery(), {{far.piece, far.first_row, far.piece->streamed()}}));
    }
  }

  void place() const {
    const std::lock_guard lock(placing_);
    if (placed_) return;
    std::vector<PlacedPiece> resident, streamed;
    for (std::size_t s = 0; s < pieces_.size(); ++s) {
      for (Piece& piece : *pieces_[s]) {
        const Memory memory = piece.resident();
        (memory ? resident : streamed)
            .push_back({&piece, gallery().first_row(s) + piece.first_row(), memory});
      }
    }
    resident_ = LoadedSlab(gallery(), std::move(resident));
    streamed_ = std::move(streamed);
    placed_ = true;
  }

  void collect(const LoadedSlab& loaded, const Rescored& rescored, const Ranking& ranking,
               std::size_t rows, std::span<std::vector<Hit>> found) const {
    const std::vector<Entry> best = rescored.best.entries.to_host();
    const std::vector<float> cosines = rescored.cosines.to_host();
    for (std::size_t i = 0; i < best.size(); ++i) {
      if (best[i].empty()) continue;
      const std::size_t row = loaded.row(best[i].slot);
      found[i / rescored.best.length].push_back(hit_of(
          gallery(), row, best[i].score, {&cosines[i * layout_.layers()], ranking.weights.size()}));
    }
    for (std::vector<Hit>& hits : found) {
      if (hits.size() > 2 * rows) keep_best_items(hits, rows);
    }
  }

  const Layout& layout_;
  std::vector<std::shared_ptr<std::vector<Piece>>> pieces_;  // of each segment
  mutable std::mutex placing_;
  mutable bool placed_ = false;
  mutable LoadedSlab resident_;
  mutable std::vector<PlacedPiece> streamed_;
};

}  // namespace

std::unique_ptr<Scanner> make_scanner(std::shared_ptr<const Gallery> gallery) {
  return std::make_unique<CudaScanner>(std::move(gallery));
}

bool fits(const Gallery& gallery) {
  std::size_t needed = 0;
  for (const auto& segment : gallery.segments()) {
    const auto pieces = pieces_of(segment);
    for (const Piece& piece : *pieces) needed += piece.is_resident() ? 0 : piece.bytes();
  }
  return needed <= room_for_pieces();
}

}  // namespace sketchtex::cuda

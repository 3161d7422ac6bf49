#include "cuda/pieces.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <map>
#include <mutex>

#include "search/nibbles.h"
#include "sketchtex/error.h"

namespace sketchtex::cuda {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{128} << 20;
// A quarter of the card, up to this much, is left for the encoder and for searching.
constexpr std::size_t kMostLeftFree = std::size_t{4} << 30;

std::mutex placing;
std::atomic<std::size_t> resident_bytes = 0;

std::size_t allowed_bytes() {
  const char* text = std::getenv("SKETCHTEX_CUDA_GALLERY_MB");
  if (!text || !*text) return std::numeric_limits<std::size_t>::max();
  std::uint32_t megabytes = 0;
  const auto [end, error] = std::from_chars(text, text + std::strlen(text), megabytes);
  if (error != std::errc() || *end)
    throw Error("SKETCHTEX_CUDA_GALLERY_MB must be a whole number.");
  return std::size_t{megabytes} << 20;
}

// Two pinned buffers: the host fills one while the other crosses the bus.
class Staging {
 public:
  Staging() {
    for (Half& half : halves_) {
      check(cudaMallocHost(&half.bytes, kHalfBytes));
      check(cudaEventCreateWithFlags(&half.sent, cudaEventDisableTiming));
    }
  }

  void start(void* to) { to_ = static_cast<std::uint8_t*>(to), used_ = 0; }

  void write(const void* from, std::size_t bytes) {
    for (auto* next = static_cast<const std::uint8_t*>(from); bytes > 0;) {
      const Half& half = halves_[current_];
      if (used_ == 0) check(cudaEventSynchronize(half.sent));
      const std::size_t n = std::min(bytes, kHalfBytes - used_);
      std::memcpy(static_cast<std::uint8_t*>(half.bytes) + used_, next, n);
      next += n, bytes -= n, used_ += n;
      if (used_ == kHalfBytes) send();
    }
  }

  void send() {
    upload(to_, halves_[current_].bytes, used_);
    check(cudaEventRecord(halves_[current_].sent, our_stream()));
    to_ += used_, used_ = 0, current_ ^= 1;
  }

 private:
  static constexpr std::size_t kHalfBytes = std::size_t{8} << 20;

  struct Half {
    void* bytes = nullptr;
    cudaEvent_t sent = nullptr;
  } halves_[2];
  std::uint8_t* to_ = nullptr;
  std::size_t used_ = 0, current_ = 0;
};

// A segment's last few rows have no plane in its file.
std::vector<std::uint8_t> make_plane(const Segment& segment, std::size_t first, std::size_t rows) {
  const Nibbles nibbles(segment.layout());
  std::vector<std::uint8_t> plane(segment.layout().dimension() * cpu::kLineBytes);
  for (std::size_t r = 0; r < rows; ++r) {
    for (std::size_t f = 0; f < segment.layout().dimension(); ++f) {
      plane[f * cpu::kLineBytes + cpu::line_byte(r % 64)] |=
          static_cast<std::uint8_t>(nibbles.high(segment.code(first + r)[f]) << r / 64 * 4);
    }
  }
  return plane;
}

}  // namespace

Piece::Piece(std::shared_ptr<const Segment> segment, std::size_t first_row, std::size_t rows)
    : segment_(std::move(segment)), first_row_(first_row), rows_(rows) {}

Record Piece::record() const {
  return {segment_->layout().layers(), segment_->layout().dimension()};
}

std::size_t Piece::bytes() const {
  return divide_up(rows_, kBlockRows) * record().codes() + rows_ * record().dimension;
}

Memory Piece::resident() {
  const std::lock_guard lock(placing);
  if (memory_ || bytes() > room_for_pieces()) return memory_;
  if (Memory reserved = try_reserve(bytes())) {
    upload_to(reserved.get());
    resident_bytes += bytes();
    memory_ = Memory(reserved.get(), [reserved, size = bytes()](void*) { resident_bytes -= size; });
  }
  return memory_;
}

bool Piece::is_resident() const {
  const std::lock_guard lock(placing);
  return memory_ != nullptr;
}

Memory Piece::streamed() const {
  Memory memory = allocate(bytes());
  upload_to(memory.get());
  return memory;
}

void Piece::upload_to(void* records) const {
  static std::mutex in_use;
  const std::lock_guard lock(in_use);
  const DeviceScope scope;
  static Staging staging;
  const auto [layers, dimension] = record();
  staging.start(records);
  for (std::size_t first = first_row_; first < first_row_ + rows_; first += kBlockRows) {
    const std::size_t rows = std::min<std::size_t>(kBlockRows, first_row_ + rows_ - first);
    std::int64_t ids[kBlockRows] = {};
    std::ranges::copy(segment_->ids().subspan(first, rows), ids);
    staging.write(ids, sizeof ids);
    for (std::size_t l = 0; l < layers; ++l)
      staging.write(segment_->scales(l) + first, kBlockRows * sizeof(float));
    const std::size_t block = first / kBlockRows, plane_bytes = dimension * cpu::kLineBytes;
    if (block < segment_->blocks()) {
      staging.write(segment_->high_plane(block), plane_bytes);
    } else {
      staging.write(make_plane(*segment_, first, rows).data(), plane_bytes);
    }
    staging.write(segment_->code(first), rows * dimension);
  }
  staging.send();
}

std::shared_ptr<std::vector<Piece>> pieces_of(const std::shared_ptr<const Segment>& segment) {
  // Pieces hold their segment, so its address cannot be reused while they live.
  static std::map<const Segment*, std::weak_ptr<std::vector<Piece>>> known;
  const std::lock_guard lock(placing);
  if (auto pieces = known[segment.get()].lock()) return pieces;
  std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });

  const std::size_t block_bytes = Piece(segment, 0, kBlockRows).bytes();
  const std::size_t piece_bytes =
      allowed_bytes() == 0 ? kPieceBytes : std::min(kPieceBytes, allowed_bytes() / 4);
  const std::size_t step = std::max<std::size_t>(1, piece_bytes / block_bytes) * kBlockRows;
  const auto pieces = std::make_shared<std::vector<Piece>>();
  for (std::size_t first = 0; first < segment->rows(); first += step) {
    pieces->emplace_back(segment, first, std::min(step, segment->rows() - first));
  }
  known[segment.get()] = pieces;
  return pieces;
}

std::size_t room_for_pieces() {
  const Device gpu = device();
  const auto less = [](std::size_t a, std::size_t b) { return a - std::min(a, b); };
  return std::min(less(gpu.free_bytes, std::min(gpu.total_bytes / 4, kMostLeftFree)),
                  less(allowed_bytes(), resident_bytes));
}

}  // namespace sketchtex::cuda

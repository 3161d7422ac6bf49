// sketchtex::runtime: pixels or strokes in, matches out.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "sketchtex/index_reader.h"

namespace sketchtex {

struct Steering : Request {
  Kind kind = Kind::kAuto;
  bool any_angle = false;                                  // Also try the query turned.
  std::optional<std::array<std::uint8_t, 3>> colour = {};  // Favour this red, green and blue.
};

// Any number of threads may search at once, and each search sees the index's newest whole state.
// Mistakes and damage throw Error.
class Searcher {
 public:
  // `model` is what `sketchtex bundle` wrote for the index's model.
  Searcher(const std::filesystem::path& index, const std::filesystem::path& model,
           Device device = Device::kCpu);
  Searcher(Searcher&&) noexcept;
  Searcher& operator=(Searcher&&) noexcept;
  ~Searcher();

  const IndexReader& index() const { return index_; }

  std::vector<Match> search(const ImageView& picture, const Steering& steering = {}) const;
  std::vector<Match> search(std::span<const Stroke> strokes, const Steering& steering = {}) const;

 private:
  class Encoder;

  std::vector<Match> find(const Angles& angles, const Steering& steering) const;

  IndexReader index_;
  std::unique_ptr<Encoder> encoder_;
};

}  // namespace sketchtex

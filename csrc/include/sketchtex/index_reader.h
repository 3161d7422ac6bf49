#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "sketchtex/manifest.h"
#include "sketchtex/search.h"

namespace sketchtex {

// kCuda never falls back: it throws an Error that says what is missing.
enum class Device { kCpu, kCuda };

struct Request {
  std::size_t k = 20;
  bool exact = false;                  // Score every image at 8 bits, with no shortlist.
  bool grouped = true;                 // One hit for the maps of a material, and for exact copies.
  std::vector<std::string> tags = {};  // Only items that have all of these.
};

struct Match {
  std::int64_t id;
  std::filesystem::path path;  // empty if the item was added under a key
  std::string key;
  float score;                // from 0 to 1
  std::vector<float> layers;  // the mean cosine in each of the model's layers
  Box box;
  float angle;  // how far the query was turned to match, in degrees clockwise
};

// Queries that are already codes, in the index's layout.
struct CodedQueries {
  Codes codes;
  // With one, they are taken for sketches. Without, they are ranked by their cosines, as photos
  // are.
  SimNet simnet = nullptr;
  bool by_colour = false;  // Their last layer holds a colour to favour.
  bool any_angle = false;  // Each is kAngles consecutive codes.
};

// Reads an index that `sketchtex index` or the Python API made, and never changes it. Any number of
// threads may use one at once, while other processes update the index: each call sees the newest
// whole state. Once the index has been rebuilt with another model, calls throw; open it again.
class IndexReader {
 public:
  // `place` is an index, or a folder that has one.
  explicit IndexReader(const std::filesystem::path& place, Device device = Device::kCpu);
  IndexReader(IndexReader&&) noexcept;
  IndexReader& operator=(IndexReader&&) noexcept;
  ~IndexReader();

  const Manifest& manifest() const;
  const std::string& model_fingerprint() const;
  std::size_t size() const;

  // An item's unit vector. Quantised, it is a query for more like it.
  std::vector<float> vector(std::int64_t id) const;

  // For each query, its matches, best first.
  std::vector<std::vector<Match>> search(const CodedQueries& queries,
                                         const Request& request = {}) const;

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace sketchtex

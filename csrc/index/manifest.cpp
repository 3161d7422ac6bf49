#include "sketchtex/manifest.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "index/digest.h"
#include "index/sql.h"
#include "sketchtex/colour.h"
#include "sketchtex/error.h"

namespace sketchtex {
namespace {

// SQLite is linked anyway, and reads JSON.
class Json {
 public:
  explicit Json(const std::filesystem::path& path)
      : text_(read_file(path)),
        failure_(path.string() + " is not a model's manifest"),
        sql_(":memory:", failure_) {}

  Rows field(const std::string& path) const {
    return sql_.row("SELECT json_extract(?, ?)", {text_, "$." + path});
  }

  // Every number in a manifest is small, so that it fits whichever type it is cast to.
  double number(const std::string& path, std::optional<double> otherwise = {}) const {
    const Rows value = field(path);
    const double found = otherwise && value.is_null(0) ? *otherwise : value.real(0);
    if (!(std::abs(found) <= 1 << 20)) throw Error(failure_ + " (" + path + " is out of range).");
    return found;
  }

  std::size_t count(const std::string& path, std::optional<double> otherwise = {}) const {
    return static_cast<std::size_t>(std::max(0.0, number(path, otherwise)));
  }

  // The paths of an array's elements.
  std::vector<std::string> elements(const std::string& path) const {
    std::vector<std::string> paths;
    for (Rows rows = sql_.query("SELECT key FROM json_each(?, ?)", {text_, "$." + path});
         rows.next();) {
      paths.push_back(path + "[" + rows.text(0) + "]");
    }
    return paths;
  }

  std::vector<float> numbers(const std::string& path, std::size_t expected) const {
    std::vector<float> values;
    for (const std::string& element : elements(path))
      values.push_back(static_cast<float>(number(element)));
    if (values.size() != expected) throw Error(failure_ + " (it needs one weight for each layer).");
    return values;
  }

 private:
  std::string text_, failure_;
  Database sql_;
};

}  // namespace

Manifest Manifest::read(const std::filesystem::path& folder) {
  if (std::error_code ignored;
      !std::filesystem::is_regular_file(folder / "manifest.json", ignored)) {
    throw Error("There is no model in " + folder.string() + "; write one with: sketchtex bundle");
  }
  const Json json(folder / "manifest.json");
  if (const std::size_t format = json.count("format"); format < 1 || format > kFormatVersion) {
    throw Error("The model in " + folder.string() + " has format " + std::to_string(format) +
                ", and this release reads 1 to " + std::to_string(kFormatVersion) +
                "; upgrade sketchtex.");
  }
  std::vector<LayerShape> shapes;
  for (const std::string& layer : json.elements("layers")) {
    shapes.push_back({json.count(layer + ".channels"),
                      json.count(layer + ".height", 1) * json.count(layer + ".width", 1)});
  }
  const Scoring scoring{json.numbers("scoring.sketch_weights", shapes.size()),
                        json.numbers("scoring.photo_weights", shapes.size()),
                        static_cast<float>(json.number("scoring.shortlist_factor")),
                        json.count("scoring.expansion_rounds", 0)};
  const SketchStyle style{static_cast<int>(json.count("preparation.size")),
                          static_cast<float>(json.number("preparation.pen")),
                          static_cast<std::uint8_t>(json.count("preparation.ink", 0)),
                          static_cast<std::uint8_t>(json.count("preparation.paper", 255))};
  const std::string method = json.field("preparation.pseudo_sketch").text(0);
  shapes.push_back({kColourBins, 1});
  return {
      json.field("name").text(0),
      Layout(shapes, json.count("sparse") != 0),
      {style, json.number("preparation.tile_below", 0), json.number("preparation.tile_share", 0),
       method.empty() ? std::nullopt : std::optional(sketch_method(method)),
       json.count("preparation.tile_in_head", 0) != 0},
      scoring,
      !json.field("weights").is_null(0)};
}

std::string model_fingerprint(const std::filesystem::path& folder) {
  std::string listing;
  for (const std::string name :
       {"manifest.json", "trunk.onnx", "trunk-int8.onnx", "head.onnx", "simnet.onnx"}) {
    if (std::error_code ignored; std::filesystem::is_regular_file(folder / name, ignored)) {
      listing += name + " " + sha256_of_file(folder / name) + "\n";
    }
  }
  return sha256(listing);
}

}  // namespace sketchtex

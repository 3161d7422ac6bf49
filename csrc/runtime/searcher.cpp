#include "sketchtex/searcher.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "cpu/parallel.h"
#include "runtime/graph.h"
#include "sketchtex/colour.h"
#include "sketchtex/cpu.h"
#include "sketchtex/error.h"

namespace sketchtex {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

fs::path trunk_file(const fs::path& model, const IndexReader& index, Device device) {
  const Manifest manifest = Manifest::read(model);
  const std::string remedy = "; write it with: sketchtex bundle --in INDEX -o FOLDER";
  if (model_fingerprint(model) != index.model_fingerprint()) {
    throw Error("The model in " + model.string() + " is not the one that the index was built with" +
                remedy);
  }
  const bool int8 = device == Device::kCpu && is_file(model / "trunk-int8.onnx");
  const fs::path file = (manifest.needs_weights ? model / "bound" : model) /
                        (int8 ? "trunk-int8.onnx" : "trunk.onnx");
  if (!is_file(file)) throw Error("The model in " + model.string() + " has no weights" + remedy);
  return file;
}

}  // namespace

class Searcher::Encoder {
 public:
  Encoder(const fs::path& model, const IndexReader& index, Device device)
      : manifest_(index.manifest()),
        device_(device),
        trunk_file_(trunk_file(model, index, device)),
        simnet_(model / "simnet.onnx", 1) {
    if (is_file(model / "head.onnx")) head_.emplace(model / "head.onnx", 1);
    trunk(false);
  }

  // [views, dimension]. A lone view gets every CPU; others get one each.
  std::vector<float> vectors(std::span<const View* const> views) const {
    const std::size_t dimension = manifest_.layout.dimension();
    std::vector<float> all(views.size() * dimension);
    const Busy busy(callers_);
    // The first search uses the session that is loaded already, so that it answers soon.
    const bool alone = searched_.exchange(true) && callers_ == 1 &&
                       views.size() < std::max<std::size_t>(2, thread_count());
    const auto encode = [&](std::size_t v, std::size_t) {
      vector(*views[v], trunk(alone), std::span(all).subspan(v * dimension, dimension));
    };
    if (alone) {
      for (std::size_t v = 0; v < views.size(); ++v) encode(v, 0);
    } else {
      cpu::parallel_for(views.size(), encode);
    }
    return all;
  }

  void simnet(std::span<const float> cosines, std::span<float> scores) const {
    const auto pairs = static_cast<std::int64_t>(scores.size());
    const auto outputs =
        simnet_.run({{"cosines", std::as_bytes(cosines), {pairs, std::ssize(cosines) / pairs}}});
    if (outputs.empty() || outputs[0].size() != scores.size())
      throw Error("SimNet must return one score for each pair.");
    std::ranges::copy(outputs[0], scores.begin());
  }

 private:
  struct Busy {
    std::atomic<int>& count;
    explicit Busy(std::atomic<int>& callers) : count(callers) { ++count; }
    ~Busy() { --count; }
  };

  const Graph& trunk(bool alone) const {
    const bool wide = alone && device_ == Device::kCpu && thread_count() > 1;
    const std::lock_guard lock(loading_[wide]);
    if (!trunks_[wide]) trunks_[wide].emplace(trunk_file_, wide ? thread_count() : 1, device_);
    return *trunks_[wide];
  }

  // One image per run: an int8 graph scales activations by their range.
  void vector(const View& view, const Graph& graph, std::span<float> out) const {
    const Preparation& preparation = manifest_.preparation;
    const Image pixels = view.is_sketch || !preparation.pseudo_sketch
                             ? view.pixels
                             : redrawn(view.pixels.view(), preparation);
    auto layers = graph.run({{"pixels",
                              std::as_bytes(std::span(pixels.pixels)),
                              {1, pixels.height, pixels.width, 3},
                              ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8}});
    if (head_) {
      const float is_sketch[] = {view.is_sketch ? 1.0f : 0.0f};
      const float tile_share[] = {static_cast<float>(view.tile_share)};
      std::vector<Graph::Input> inputs{
          {"features", std::as_bytes(std::span(layers.at(0))), {1, std::ssize(layers[0])}},
          {"is_sketch", std::as_bytes(std::span(is_sketch)), {1, 1}}};
      if (preparation.tile_in_head)
        inputs.push_back({"tile_share", std::as_bytes(std::span(tile_share)), {1, 1}});
      layers = head_->run(inputs);
    }
    const auto colour = colour_signature(view.pixels.view());
    layers.emplace_back(colour.begin(), colour.end());
    FeatureMaps maps{1, manifest_.layout.shapes(), {}};
    if (!std::ranges::equal(layers, maps.shapes, {}, std::ranges::size, &LayerShape::size))
      throw Error("The model's graphs do not give the layers that it states.");
    for (const std::vector<float>& layer : layers) maps.layers.push_back(layer.data());
    unit_vectors(manifest_.layout, maps, out);
  }

  const Manifest manifest_;
  const Device device_;
  const fs::path trunk_file_;
  const Graph simnet_;
  std::optional<Graph> head_;
  mutable std::mutex loading_[2];
  mutable std::optional<Graph> trunks_[2];  // on one thread, and on all
  mutable std::atomic<int> callers_ = 0;
  mutable std::atomic<bool> searched_ = false;
};

Searcher::Searcher(const fs::path& index, const fs::path& model, Device device)
    : index_(index, device), encoder_(std::make_unique<Encoder>(model, index_, device)) {}
Searcher::Searcher(Searcher&&) noexcept = default;
Searcher& Searcher::operator=(Searcher&&) noexcept = default;
Searcher::~Searcher() = default;

std::vector<Match> Searcher::search(const ImageView& picture, const Steering& steering) const {
  return find(
      query_views(picture, index_.manifest().preparation, steering.kind, steering.any_angle),
      steering);
}

std::vector<Match> Searcher::search(std::span<const Stroke> strokes,
                                    const Steering& steering) const {
  return find(query_views(strokes, index_.manifest().preparation, steering.any_angle), steering);
}

std::vector<Match> Searcher::find(const Angles& angles, const Steering& steering) const {
  if (angles.empty())
    throw Error("The query is blank; draw something, or search with it as a photo.");
  const Layout& layout = index_.manifest().layout;
  const std::size_t dimension = layout.dimension();
  std::vector<const View*> views;
  for (const std::vector<View>& angle : angles) {
    for (const View& view : angle) views.push_back(&view);
  }
  const std::vector<float> encoded = encoder_->vectors(views);

  const std::size_t turns = steering.any_angle ? kAngles : 1;
  std::vector<float> vectors(turns * dimension);
  for (std::size_t turn = 0; turn < turns; ++turn) {
    const std::size_t angle = turn * angles.size() / turns, count = angles[angle].size();
    const std::span own = std::span(vectors).subspan(turn * dimension, dimension);
    std::vector<float> shares;
    for (const View& view : angles[angle]) shares.push_back(static_cast<float>(view.share));
    blend(layout, std::span(encoded).subspan(angle * count * dimension, count * dimension), shares,
          own);
    if (steering.colour)
      std::ranges::copy(colour_signature({steering.colour->data(), 1, 1, 3}),
                        own.last(kColourBins).begin());
  }
  std::vector<std::int8_t> values(vectors.size());
  std::vector<float> scales(turns * layout.layers());
  quantise(layout, vectors, values, scales);

  const SimNet simnet = [&](std::span<const float> cosines, std::span<float> scores) {
    encoder_->simnet(cosines, scores);
  };
  const CodedQueries query{{turns, values.data(), scales.data()},
                           views[0]->is_sketch ? simnet : nullptr,
                           steering.colour.has_value(),
                           steering.any_angle};
  return std::move(index_.search(query, steering)[0]);
}

}  // namespace sketchtex

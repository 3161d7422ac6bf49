#include "sketchtex/c_api.h"

#include <algorithm>
#include <cstdio>
#include <stdexcept>

#include "sketchtex/pseudo_sketch.h"
#include "sketchtex/saliency.h"
#include "sketchtex/searcher.h"

using namespace sketchtex;

struct sketchtex_searcher {
  Searcher searcher;
};

struct sketchtex_hits {
  std::vector<Match> matches;
  std::vector<std::string> paths;
  std::vector<sketchtex_hit> hits;

  explicit sketchtex_hits(std::vector<Match> found) : matches(std::move(found)) {
    paths.reserve(matches.size());
    for (const Match& m : matches) {
      paths.push_back(m.path.string());
      hits.push_back({m.id,
                      paths.back().c_str(),
                      m.key.c_str(),
                      m.score,
                      m.angle,
                      {m.box[0], m.box[1], m.box[2], m.box[3]},
                      m.layers.data(),
                      m.layers.size()});
    }
  }
};

namespace {

// Of fixed size, so that recording an error cannot fail.
thread_local char last_error[2048];

struct BadArgument : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

void require(bool good, const char* otherwise) {
  if (!good) throw BadArgument(otherwise);
}

template <class Work>
sketchtex_status guarded(Work work) noexcept {
  const auto fail = [](sketchtex_status status, const char* message) {
    std::snprintf(last_error, sizeof last_error, "%s", message);
    return status;
  };
  try {
    work();
    return SKETCHTEX_OK;
  } catch (const BadArgument& error) {
    return fail(SKETCHTEX_BAD_ARGUMENT, error.what());
  } catch (const std::bad_alloc&) {
    return fail(SKETCHTEX_OUT_OF_MEMORY, "There is not enough memory.");
  } catch (const std::exception& error) {
    return fail(SKETCHTEX_FAILED, error.what());
  } catch (...) {
    return fail(SKETCHTEX_FAILED, "It failed for an unknown reason.");
  }
}

ImageView view_of(const sketchtex_image* image) {
  require(image && image->pixels, "The image is null.");
  require(image->width > 0 && image->height > 0 &&
              (image->channels == 1 || image->channels == 3 || image->channels == 4),
          "An image needs a width, a height, and 1, 3 or 4 channels.");
  require(image->size == std::uint64_t(image->width) * std::uint64_t(image->height) *
                             std::uint64_t(image->channels),
          "An image's size must be width * height * channels.");
  return {image->pixels, image->width, image->height, image->channels};
}

Steering steering_of(const sketchtex_options* options) {
  Steering steering;
  if (!options) return steering;
  require(options->k <= kMaxHits, "k must be at most 100,000.");
  require(options->kind >= SKETCHTEX_AUTO && options->kind <= SKETCHTEX_PHOTO,
          "There is no such kind of query.");
  if (options->k > 0) steering.k = options->k;
  steering.kind = static_cast<Kind>(options->kind);
  steering.exact = options->exact != 0;
  steering.any_angle = options->any_angle != 0;
  steering.grouped = options->ungrouped == 0;
  if (options->colour)
    steering.colour = {options->colour[0], options->colour[1], options->colour[2]};
  for (std::size_t t = 0; t < options->tag_count; ++t) {
    require(options->tags && options->tags[t], "A tag is null.");
    steering.tags.emplace_back(options->tags[t]);
  }
  return steering;
}

template <class MakeQuery>
sketchtex_status search_with(const sketchtex_searcher* searcher, const sketchtex_options* options,
                             sketchtex_hits** hits, MakeQuery query) {
  return guarded([&] {
    require(hits, "The place for the hits is null.");
    *hits = nullptr;
    require(searcher, "The searcher is null.");
    *hits = new sketchtex_hits(searcher->searcher.search(query(), steering_of(options)));
  });
}

template <class Transform>
sketchtex_status write_grey(const sketchtex_image* photo, uint8_t* out, size_t size,
                            Transform transform) {
  return guarded([&] {
    const ImageView view = view_of(photo);
    require(out && size == photo->size / photo->channels,
            "The output must have width * height bytes.");
    std::ranges::copy(
        (view.channels == 4 ? transform(flatten(view).view()) : transform(view)).pixels, out);
  });
}

}  // namespace

const char* sketchtex_version(void) { return SKETCHTEX_VERSION; }
const char* sketchtex_last_error(void) { return last_error; }

sketchtex_status sketchtex_open(const char* index, const char* model, int32_t device,
                                sketchtex_searcher** searcher) {
  return guarded([&] {
    require(searcher, "The place for the searcher is null.");
    *searcher = nullptr;
    require(index && model, "A path is null.");
    require(device == SKETCHTEX_CPU || device == SKETCHTEX_CUDA, "There is no such device.");
    *searcher = new sketchtex_searcher{Searcher(index, model, static_cast<Device>(device))};
  });
}

void sketchtex_close(sketchtex_searcher* searcher) { delete searcher; }

sketchtex_status sketchtex_size(const sketchtex_searcher* searcher, size_t* images) {
  return guarded([&] {
    require(searcher && images, "An argument is null.");
    *images = searcher->searcher.index().size();
  });
}

sketchtex_status sketchtex_search_image(const sketchtex_searcher* searcher,
                                        const sketchtex_image* image,
                                        const sketchtex_options* options, sketchtex_hits** hits) {
  return search_with(searcher, options, hits, [&] { return view_of(image); });
}

sketchtex_status sketchtex_search_strokes(const sketchtex_searcher* searcher,
                                          const sketchtex_stroke* strokes, size_t count,
                                          const sketchtex_options* options, sketchtex_hits** hits) {
  return search_with(searcher, options, hits, [&] {
    require(strokes || count == 0, "The strokes are null.");
    std::vector<Stroke> drawn;
    std::size_t room = kMaxPoints;
    for (const auto& [points, length] : std::span(strokes, count)) {
      require(points || length == 0, "A stroke's points are null.");
      require(length <= room, "A drawing may have at most 200,000 points.");
      room -= length;
      Stroke& stroke = drawn.emplace_back();
      for (std::size_t p = 0; p < length; ++p) stroke.push_back({points[2 * p], points[2 * p + 1]});
    }
    return drawn;
  });
}

size_t sketchtex_hit_count(const sketchtex_hits* hits) { return hits ? hits->hits.size() : 0; }

const sketchtex_hit* sketchtex_hit_at(const sketchtex_hits* hits, size_t rank) {
  return rank < sketchtex_hit_count(hits) ? &hits->hits[rank] : nullptr;
}

void sketchtex_free_hits(sketchtex_hits* hits) { delete hits; }

sketchtex_status sketchtex_saliency(const sketchtex_image* photo, uint8_t* out, size_t size) {
  return write_grey(photo, out, size, [](const ImageView& view) { return saliency(view); });
}

sketchtex_status sketchtex_pseudo_sketch(const sketchtex_image* photo, uint8_t* out, size_t size) {
  return write_grey(photo, out, size, [](const ImageView& view) { return pseudo_sketch(view); });
}

#include "sketchtex/views.h"

#include "python/pixels.h"

namespace sketchtex::python {
namespace {

Preparation preparation_of(const py::object& stated) {
  const auto method = stated.attr("pseudo_sketch").cast<std::optional<std::string>>();
  return {stated.attr("style").cast<SketchStyle>(), stated.attr("tile_below").cast<double>(),
          stated.attr("tile_share").cast<double>(),
          method ? std::optional(sketch_method(*method)) : std::nullopt,
          stated.attr("tile_in_head").cast<bool>()};
}

py::list to_python(std::vector<View> views) {
  py::list tuples;
  for (View& view : views) {
    tuples.append(py::make_tuple(make_pixels([&] { return std::move(view.pixels); }),
                                 view.is_sketch, view.share, view.tile_share));
  }
  return tuples;
}

py::list to_python(Angles angles) {
  py::list lists;
  for (std::vector<View>& views : angles) lists.append(to_python(std::move(views)));
  return lists;
}

std::vector<Stroke> strokes_of(const std::vector<Array<float>>& arrays) {
  std::vector<Stroke> strokes;
  for (const Array<float>& array : arrays) {
    if (array.ndim() != 2 || array.shape(1) != 2)
      throw Error("A stroke must be a list of [x, y] points.");
    Stroke& stroke = strokes.emplace_back();
    for (py::ssize_t i = 0; i < array.shape(0); ++i)
      stroke.push_back({array.at(i, 0), array.at(i, 1)});
  }
  return strokes;
}

}  // namespace

void bind_views(py::module_& module) {
  module.attr("ANGLES") = kAngles;
  module.attr("MAX_POINTS") = kMaxPoints;
  module.def("tile_share", [](double complexity, const py::object& stated) {
    return tile_share(complexity, preparation_of(stated));
  });
  module.def("redrawn", [](const Pixels& photo, const py::object& stated) {
    const Preparation preparation = preparation_of(stated);
    return make_pixels([&] { return redrawn(view_pixels(photo), preparation); });
  });
  module.def("sketch_views", [](const Drawing& drawing, const py::object& stated) {
    const Preparation preparation = preparation_of(stated);
    return to_python(unlocked([&] { return sketch_views(drawing, preparation); }));
  });
  module.def("picture_views", [](const Pixels& pixels, const py::object& stated, int kind,
                                 bool any_angle) {
    const Preparation preparation = preparation_of(stated);
    return to_python(unlocked([&] {
      return query_views(view_pixels(pixels), preparation, static_cast<Kind>(kind), any_angle);
    }));
  });
  module.def("stroke_views", [](const std::vector<Array<float>>& arrays, const py::object& stated,
                                bool any_angle) {
    const Preparation preparation = preparation_of(stated);
    const std::vector<Stroke> strokes = strokes_of(arrays);
    return to_python(unlocked([&] { return query_views(strokes, preparation, any_angle); }));
  });
}

}  // namespace sketchtex::python

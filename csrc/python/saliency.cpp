#include <pybind11/native_enum.h>

#include "python/pixels.h"
#include "saliency/edges.h"
#include "saliency/ranking.h"
#include "saliency/stages.h"

namespace sketchtex::python {
namespace {

using namespace photo;

template <class T>
Array<T> to_array(const Table<T>& table) {
  Array<T> array({table.rows(), table.columns()});
  for (std::size_t row = 0; row < table.rows(); ++row)
    std::copy_n(table[row], table.columns(), array.mutable_data() + row * table.columns());
  return array;
}

Array<double> to_array(const Values& values) {
  return Array<double>(std::ssize(values), values.data());
}

Plane to_plane(const Array<float>& array) {
  if (array.ndim() != 2 || array.size() == 0) throw Error("A map must be [height, width].");
  Plane plane(array.shape(0), array.shape(1));
  for (std::size_t y = 0; y < plane.rows(); ++y)
    std::copy_n(array.data(y), plane.columns(), plane[y]);
  return plane;
}

std::vector<Edge> to_edges(const Array<std::size_t>& from, const Array<std::size_t>& to,
                           const Array<double>& weights) {
  if (from.size() != weights.size() || to.size() != weights.size())
    throw Error("Each edge needs two nodes and a weight.");
  std::vector<Edge> edges(weights.size());
  for (std::size_t e = 0; e < edges.size(); ++e)
    edges[e] = {from.data()[e], to.data()[e], weights.data()[e]};
  return edges;
}

void bind_solver(py::module_& module) {
  module.def("absorption_probabilities",
             [](std::size_t nodes, const Array<std::size_t>& from, const Array<std::size_t>& to,
                const Array<double>& weights, const std::vector<std::size_t>& absorbing) {
               const std::vector<Edge> edges = to_edges(from, to, weights);
               const Values rows =
                   unlocked([&] { return absorption_probabilities(nodes, edges, absorbing); });
               return Array<double>({nodes, absorbing.size()}, rows.data());
             });
  module.def("rank_nodes", [](const Array<double>& weights, const Values& grip) {
    const std::size_t n = grip.size();
    if (n == 0 || static_cast<std::size_t>(weights.size()) != n * n)
      throw Error("The weights must be [nodes, nodes].");
    const auto [first, second] = unlocked([&] {
      std::vector<Edge> edges;
      for (std::size_t e = 0; e < n * n; ++e) {
        if (weights.data()[e] > 0) edges.push_back({e / n, e % n, weights.data()[e]});
      }
      const Ranking ranking(edges, grip);
      Values values = ranking.first_pass();
      return std::pair(values, ranking.second_pass(values));
    });
    return py::make_tuple(to_array(first), to_array(second));
  });
}

void bind_superpixels(py::module_& module) {
  py::class_<Superpixels>(module, "Superpixels")
      .def(py::init(
          [](const Pixels& pixels) { return unlocked([&] { return slic(view_pixels(pixels)); }); }))
      .def_property_readonly("labels",
                             [](const Superpixels& own) {
                               return Array<std::uint16_t>({own.labels.height, own.labels.width},
                                                           own.labels.numbers.data());
                             })
      .def_property_readonly("colours",
                             [](const Superpixels& own) { return to_array(own.colours); })
      .def_property_readonly(
          "on_border",
          [](const Superpixels& own) { return to_array(on_border(own.labels, kAllSides)); })
      .def("probabilities",
           [](const Superpixels& own) {
             const std::vector<Edge> edges = superpixel_graph(own.labels, descriptors_of(own));
             if (edges.empty()) throw Error("A photo of one colour has no graph.");
             return to_array(Ranking(edges, on_border(own.labels, kAllSides)).probabilities());
           })
      .def("stages", [](const Superpixels& own, SaliencyMethod method) {
        const Stages stages = unlocked([&] { return stages_of(own, method); });
        return py::make_tuple(to_array(stages.first), to_array(stages.second),
                              to_array(stages.smoothed), to_array(stages.depressed));
      });
}

// Strokes stay native until they are asked for as arrays.
struct Lines {
  std::vector<Stroke> strokes;
  int width, height;
};

void bind_lines(py::module_& module) {
  py::class_<Lines>(module, "Lines")
      .def(py::init([](const Pixels& pixels, SketchMethod method) {
        const ImageView view = view_pixels(pixels);
        return Lines{unlocked([&] { return trace_photo(view, method); }), view.width, view.height};
      }))
      .def_static("of_subject",
                  [](const Pixels& pixels, const Array<float>& map) {
                    const ImageView view = view_pixels(pixels);
                    const Plane plane = to_plane(map);
                    return unlocked([&] {
                      const Edges edges = subject_edges(grey_plane(view), plane);
                      return Lines{trace(edges, view.width, view.height), view.width, view.height};
                    });
                  })
      .def_property_readonly("pen",
                             [](const Lines& own) { return pen_width(own.width, own.height); })
      .def("strokes",
           [](const Lines& own) {
             std::vector<Array<float>> arrays;
             for (const Stroke& stroke : own.strokes)
               arrays.push_back(Array<float>({stroke.size(), std::size_t{2}}, &stroke[0].x));
             return arrays;
           })
      .def("picture", [](const Lines& own) {
        return make_pixels([&] { return draw(own.strokes, own.width, own.height); });
      });
  module.def("subject_stages", [](const Pixels& pixels, const Array<float>& map) {
    const Plane grey = grey_plane(view_pixels(pixels)), plane = to_plane(map);
    return py::make_tuple(to_array(gabor_refined(resampled(plane, grey.columns(), grey.rows()))),
                          to_array(subject_edges(grey, plane).strength));
  });
}

}  // namespace

void bind_saliency(py::module_& module) {
  py::native_enum<SaliencyMethod>(module, "SaliencyMethod", "enum.Enum")
      .value("MARKOV", SaliencyMethod::kMarkov)
      .value("SUN", SaliencyMethod::kSun)
      .finalize();
  py::native_enum<SketchMethod>(module, "SketchMethod", "enum.Enum")
      .value("MARKOV", SketchMethod::kMarkov)
      .value("SUN", SketchMethod::kSun)
      .value("CANNY", SketchMethod::kCanny)
      .value("SALIENCY_CANNY", SketchMethod::kSaliencyCanny)
      .finalize();
  module.def("saliency", [](const Pixels& pixels, SaliencyMethod method) {
    return make_pixels([&] { return saliency(view_pixels(pixels), method); });
  });
  module.def("map_to_pixels", [](const Array<float>& map, int width, int height) {
    if (width < 1 || height < 1) throw Error("A map needs at least one pixel.");
    const Plane plane = to_plane(map);
    return make_pixels([&] { return to_image(plane, width, height); });
  });
  bind_solver(module);
  bind_superpixels(module);
  bind_lines(module);
}

}  // namespace sketchtex::python

#include "python/bindings.h"
#include "sketchtex/error.h"

namespace sketchtex::python {
namespace {

FeatureMaps view_maps(const std::vector<Array<float>>& layers) {
  if (layers.empty()) throw Error("Feature maps need at least one layer.");
  FeatureMaps maps;
  for (const Array<float>& layer : layers) {
    add_layer({layer.shape(), static_cast<std::size_t>(layer.ndim())}, maps.images, maps.shapes);
    maps.layers.push_back(layer.data());
  }
  return maps;
}

// A code that straddles cache lines takes twice the loads.
Array<std::int8_t> aligned_codes(std::size_t count, std::size_t dimension) {
  Array<std::int8_t> room(static_cast<py::ssize_t>(count * dimension + Layout::kAlignment));
  const std::size_t skip = -reinterpret_cast<std::uintptr_t>(room.data()) % Layout::kAlignment;
  return Array<std::int8_t>({count, dimension}, room.data() + skip, room);
}

Layout make_layout(const std::vector<std::pair<std::size_t, std::size_t>>& layers, bool sparse) {
  std::vector<LayerShape> shapes;
  for (const auto& [channels, positions] : layers) shapes.push_back({channels, positions});
  return {shapes, sparse};
}

}  // namespace

void add_layer(std::span<const py::ssize_t> shape, std::size_t& images,
               std::vector<LayerShape>& shapes) {
  if (shape.size() < 2 || (!shapes.empty() && static_cast<std::size_t>(shape[0]) != images)) {
    throw Error("Each layer must be [images, channels, ...], with the same number of images.");
  }
  images = shape[0];
  shapes.push_back({static_cast<std::size_t>(shape[1]), 1});
  for (const py::ssize_t side : shape.subspan(2)) shapes.back().positions *= side;
}

Codes view_codes(const Layout& layout, const Array<std::int8_t>& values,
                 const Array<float>& scales) {
  if (values.ndim() != 2 || scales.ndim() != 2 || values.shape(0) != scales.shape(0) ||
      static_cast<std::size_t>(values.shape(1)) != layout.dimension() ||
      static_cast<std::size_t>(scales.shape(1)) != layout.layers()) {
    throw Error("Codes must be [count, dimension], with scales [count, layers].");
  }
  return {static_cast<std::size_t>(values.shape(0)), values.data(), scales.data()};
}

void bind_codes(py::module_& module) {
  module.def("layer_cosines", [](const std::vector<Array<float>>& queries,
                                 const std::vector<Array<float>>& gallery) {
    const FeatureMaps a = view_maps(queries), b = view_maps(gallery);
    Array<float> cosines({a.images, b.images, a.shapes.size()});
    unlocked([&, out = room_in(cosines)] { layer_cosines(a, b, out); });
    return cosines;
  });
  module.def("paired_cosines",
             [](const std::vector<Array<float>>& first, const std::vector<Array<float>>& second) {
               const FeatureMaps a = view_maps(first), b = view_maps(second);
               Array<float> cosines({a.images, a.shapes.size()});
               unlocked([&, out = room_in(cosines)] { paired_cosines(a, b, out); });
               return cosines;
             });

  py::class_<Layout>(module, "Layout")
      .def(py::init(&make_layout), py::arg("layers"), py::arg("sparse"))
      .def_property_readonly("dimension", &Layout::dimension)
      .def_property_readonly("layers", &Layout::layers)
      .def("begin",
           [](const Layout& layout, std::size_t layer) {
             return layout.begin(std::min(layer, layout.layers()));
           })
      .def("unit_vectors",
           [](const Layout& layout, const std::vector<Array<float>>& layers) {
             const FeatureMaps maps = view_maps(layers);
             Array<float> vectors({maps.images, layout.dimension()});
             unlocked([&, out = room_in(vectors)] { unit_vectors(layout, maps, out); });
             return vectors;
           })
      .def(
          "blend",
          [](const Layout& layout, const Array<float>& vectors, const std::vector<float>& weights) {
            Array<float> blended(static_cast<py::ssize_t>(layout.dimension()));
            unlocked(
                [&, out = room_in(blended)] { blend(layout, values_of(vectors), weights, out); });
            return blended;
          })
      .def("quantise", [](const Layout& layout, const Array<float>& vectors) {
        const std::size_t count = vectors.size() / layout.dimension();
        Array<std::int8_t> values = aligned_codes(count, layout.dimension());
        Array<float> scales({count, layout.layers()});
        unlocked([&, a = room_in(values), b = room_in(scales)] {
          quantise(layout, values_of(vectors), a, b);
        });
        return py::make_tuple(values, scales);
      });
}

}  // namespace sketchtex::python

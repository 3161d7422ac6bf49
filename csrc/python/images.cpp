#include "python/pixels.h"
#include "sketchtex/colour.h"
#include "sketchtex/sketch.h"

namespace sketchtex::python {

void bind_images(py::module_& module) {
  module.def("flatten", [](const Pixels& rgba) {
    return make_pixels([&] { return flatten(view_pixels(rgba)); });
  });
  module.def("centre_square", [](int width, int height) {
    const auto [left, top, right, bottom] = centre_square(width, height);
    return py::make_tuple(left, top, right, bottom);
  });
  module.def(
      "encoder_input", [](const Pixels& pixels, const std::array<double, 4>& edges, int size) {
        return make_pixels([&] {
          return encoder_input(view_pixels(pixels), {edges[0], edges[1], edges[2], edges[3]}, size);
        });
      });
  module.attr("COLOUR_BINS") = kColourBins;
  module.def("colour_signature", [](const Pixels& pixels) {
    const auto signature = unlocked([&] { return colour_signature(view_pixels(pixels)); });
    return Array<float>(static_cast<py::ssize_t>(signature.size()), signature.data());
  });

  py::class_<SketchStyle>(module, "SketchStyle")
      .def(py::init<int, float, std::uint8_t, std::uint8_t>(), py::arg("size"), py::arg("pen"),
           py::arg("ink") = 0, py::arg("paper") = 255);
  py::class_<Drawing>(module, "Drawing")
      .def(py::init([](const Pixels& pixels, const SketchStyle& style) {
        return unlocked([&] { return Drawing(view_pixels(pixels), style); });
      }))
      .def_property_readonly("blank", &Drawing::blank)
      .def_property_readonly("looks_drawn", &Drawing::looks_drawn)
      .def("complexity", &Drawing::complexity, py::call_guard<py::gil_scoped_release>())
      .def(
          "page",
          [](const Drawing& drawing, float degrees) {
            return make_pixels([&] { return drawing.page(degrees); });
          },
          py::arg("degrees") = 0.0f)
      .def(
          "tiled",
          [](const Drawing& drawing, float degrees) {
            return make_pixels([&] { return drawing.tiled(degrees); });
          },
          py::arg("degrees") = 0.0f);
}

}  // namespace sketchtex::python

#include "sketchtex/search.h"

#include <pybind11/functional.h>

#include "python/bindings.h"
#include "search/indexed_folder.h"
#include "sketchtex/cuda.h"
#include "sketchtex/error.h"

namespace sketchtex::python {

SimNet call_python(const py::object& simnet, std::size_t layers) {
  if (simnet.is_none()) return nullptr;
  return [&simnet, layers](std::span<const float> cosines, std::span<float> scores) {
    const py::gil_scoped_acquire acquire;
    const Array<float> result = simnet(Array<float>({scores.size(), layers}, cosines.data()));
    if (values_of(result).size() != scores.size())
      throw Error("SimNet must return one score for each pair.");
    std::ranges::copy(values_of(result), scores.begin());
  };
}

namespace {

using Path = std::filesystem::path;

// It is given the addresses of the cosines and the scores, and the count of pairs.
SimNet call_python_on_device(const py::object& simnet) {
  return [&simnet](std::span<const float> cosines, std::span<float> scores) {
    const py::gil_scoped_acquire acquire;
    simnet(reinterpret_cast<std::uintptr_t>(cosines.data()),
           reinterpret_cast<std::uintptr_t>(scores.data()), scores.size());
  };
}

// Codes in NumPy arrays, or in GPU memory.
struct AnyCodes {
  Array<std::int8_t> host_values;
  Array<float> host_scales;
  Codes codes;

  AnyCodes(const Layout& layout, const py::object& values, const py::object& scales) {
    if (py::isinstance<py::array>(values)) {
      codes = view_codes(layout, host_values = values, host_scales = scales);
    } else {
      const std::size_t count = py::len(values);
      codes = {count, on_device<std::int8_t>(values, count * layout.dimension()),
               on_device<float>(scales, count * layout.layers()), true};
    }
  }
};

void bind_gallery(py::module_& module) {
  py::class_<Segment, std::shared_ptr<Segment>>(module, "Segment")
      .def(py::init<const Path&, const Layout&>())
      .def_property_readonly("rows", &Segment::rows);
  module.def("segment_bytes", segment_bytes);
  module.def("write_segment", [](const Path& path, const Layout& layout,
                                 const Array<std::int8_t>& values, const Array<float>& scales,
                                 const std::vector<std::int64_t>& ids,
                                 const std::vector<Box>& boxes) {
    unlocked([&] { write_segment(path, layout, view_codes(layout, values, scales), ids, boxes); });
  });

  using Parts = std::vector<std::pair<std::shared_ptr<Segment>, std::vector<std::int64_t>>>;
  py::class_<Gallery, std::shared_ptr<Gallery>>(module, "Gallery")
      .def(py::init([](const Layout& layout, const Parts& pairs) {
        std::vector<GalleryPart> parts;
        for (const auto& [segment, dead_ids] : pairs) parts.push_back({segment, dead_ids});
        return unlocked([&] { return std::make_shared<Gallery>(layout, std::move(parts)); });
      }))
      .def_property_readonly("rows", &Gallery::rows)
      .def(
          "vector",
          [](const Gallery& gallery, std::int64_t id, const std::optional<Box>& box) {
            const std::vector<float> values = gallery.vector(gallery.row_of(id, box));
            return Array<float>(static_cast<py::ssize_t>(values.size()), values.data());
          },
          py::arg("id"), py::arg("box") = py::none())
      .def("write_merged", &Gallery::write_merged, py::call_guard<py::gil_scoped_release>());
}

}  // namespace

void bind_search(py::module_& module) {
  bind_gallery(module);
  module.def("indexed_folder", indexed_folder);
  module.attr("MAX_HITS") = kMaxHits;
  py::class_<SearchPlan>(module, "SearchPlan")
      .def(py::init([](const py::object& scoring, bool is_sketch, bool by_colour) {
        return plan_search({scoring.attr("sketch_weights").cast<std::vector<float>>(),
                            scoring.attr("photo_weights").cast<std::vector<float>>(),
                            scoring.attr("shortlist_factor").cast<float>(),
                            scoring.attr("expansion_rounds").cast<std::size_t>()},
                           is_sketch, by_colour);
      }))
      .def_readonly("weights", &SearchPlan::weights)
      .def_readonly("uses_simnet", &SearchPlan::uses_simnet)
      .def_readonly("colour_share", &SearchPlan::colour_share)
      .def_readonly("shortlist_factor", &SearchPlan::shortlist_factor)
      .def_readonly("expansion_rounds", &SearchPlan::expansion_rounds);
  py::class_<Hit>(module, "Hit")
      .def_readonly("id", &Hit::id)
      .def_property_readonly("shown_score", &Hit::shown_score)
      .def_property_readonly("degrees", &Hit::degrees)
      .def_readonly("score", &Hit::score)
      .def_readonly("box", &Hit::box)
      .def_readonly("cosines", &Hit::cosines);

  py::class_<Scanner>(module, "Scanner")
      .def(py::init([](std::shared_ptr<Gallery> gallery, const std::string& device) {
             if (device != "cpu" && device != "cuda") throw Error("A scan runs on cpu or on cuda.");
             return unlocked([&] {
               return (device == "cpu" ? make_cpu_scanner : cuda::make_scanner)(gallery);
             });
           }),
           py::arg("gallery").none(false), py::arg("device") = "cpu")
      .def(
          "dots",
          [](const Scanner& scanner, const Array<std::int8_t>& values, const Array<float>& scales) {
            const Gallery& gallery = scanner.gallery();
            const Codes queries = view_codes(gallery.layout(), values, scales);
            Array<std::int64_t> dots({queries.count, gallery.rows(), gallery.layout().layers()});
            unlocked(
                [&, out = room_in(dots)] { scanner.range_dots(queries, 0, gallery.rows(), out); });
            return dots;
          })
      .def(
          "search",
          [](const Scanner& scanner, const py::object& values, const py::object& scales,
             const std::vector<float>& weights, const py::object& simnet,
             const py::object& device_simnet, float colour_share, std::size_t k, bool exact,
             float shortlist_factor, std::optional<std::vector<std::int64_t>> among,
             std::size_t alternatives, std::size_t expansion_rounds,
             const decltype(SearchOptions::groups)& groups) {
            const AnyCodes queries(scanner.gallery().layout(), values, scales);
            const bool there = !device_simnet.is_none();
            const Ranking ranking{
                weights,
                there ? call_python_on_device(device_simnet) : call_python(simnet, weights.size()),
                colour_share, there};
            const SearchOptions options{
                k,     exact, shortlist_factor, std::move(among), alternatives, expansion_rounds,
                groups};
            return unlocked([&] { return search(scanner, queries.codes, ranking, options); });
          },
          py::arg("values"), py::arg("scales"), py::arg("weights"), py::kw_only(),
          py::arg("simnet") = py::none(), py::arg("device_simnet") = py::none(),
          py::arg("colour_share") = 0.0f, py::arg("k") = SearchOptions().k,
          py::arg("exact") = false, py::arg("shortlist_factor") = SearchOptions().shortlist_factor,
          py::arg("among") = py::none(), py::arg("alternatives") = 1,
          py::arg("expansion_rounds") = 0, py::arg("groups") = py::none());
}

}  // namespace sketchtex::python

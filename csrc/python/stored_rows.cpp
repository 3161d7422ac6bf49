#include "python/bindings.h"
#include "sketchtex/gallery.h"

namespace sketchtex::python {

void bind_stored_rows(py::module_& module) {
  module.def("rows_of", [](const Gallery& gallery, const std::vector<std::int64_t>& ids) {
    return unlocked([&] { return gallery.rows_of(ids); });
  });

  // As write_segment takes them.
  module.def("stored_rows", [](const Gallery& gallery, const std::vector<std::size_t>& rows) {
    const Layout& layout = gallery.layout();
    Array<std::int8_t> values({rows.size(), layout.dimension()});
    Array<float> scales({rows.size(), layout.layers()});
    std::vector<Box> boxes;
    for (std::size_t r = 0; r < rows.size(); ++r) {
      const auto [segment, row] = gallery.place(rows[r]);
      std::copy_n(segment->code(row), layout.dimension(), values.mutable_data(r));
      for (std::size_t l = 0; l < layout.layers(); ++l) {
        scales.mutable_at(r, l) = segment->scales(l)[row];
      }
      boxes.push_back(segment->box(row));
    }
    return py::make_tuple(values, scales, boxes);
  });

  module.def("stored_vectors", [](const Gallery& gallery, const std::vector<std::size_t>& rows) {
    Array<float> vectors({rows.size(), gallery.layout().dimension()});
    unlocked([&, out = vectors.mutable_data()]() mutable {
      for (const std::size_t row : rows) out = std::ranges::copy(gallery.vector(row), out).out;
    });
    return vectors;
  });
}

}  // namespace sketchtex::python

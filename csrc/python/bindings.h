#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <span>

#include "sketchtex/codes.h"

namespace sketchtex::python {

namespace py = pybind11;

// A C-ordered array; any other is converted on the way in.
template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
std::span<const T> values_of(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class T>
std::span<T> room_in(Array<T>& array) {
  return {array.mutable_data(), static_cast<std::size_t>(array.size())};
}

// Runs `work` with the GIL released.
template <class Work>
auto unlocked(Work work) {
  const py::gil_scoped_release release;
  return work();
}

// Checks the shapes against the layout.
Codes view_codes(const Layout& layout, const Array<std::int8_t>& values,
                 const Array<float>& scales);

void bind_codes(py::module_& module);
void bind_search(py::module_& module);
void bind_images(py::module_& module);
void bind_saliency(py::module_& module);

}  // namespace sketchtex::python

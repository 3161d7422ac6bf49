#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <functional>
#include <span>

#include "sketchtex/codes.h"
#include "sketchtex/cuda_arrays.h"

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

// GPU memory, which sketchtex_rt.gpu.arrays gives a shape and a type.
struct DeviceMemory {
  cuda::Memory owner;
};

// The address of one of that module's arrays, which must have this many values of this type.
void* device_address(const py::handle& array, const py::dtype& type, std::size_t count);

template <class T>
T* on_device(const py::handle& array, std::size_t count) {
  return static_cast<T*>(device_address(array, py::dtype::of<T>(), count));
}

// Adds one layer, of [images, channels, ...], to the images and shapes of some feature maps.
void add_layer(std::span<const py::ssize_t> shape, std::size_t& images,
               std::vector<LayerShape>& shapes);

// Checks the shapes against the layout.
Codes view_codes(const Layout& layout, const Array<std::int8_t>& values,
                 const Array<float>& scales);

// A Python function as a SimNet, or none for None. The function must outlive it.
std::function<void(std::span<const float>, std::span<float>)> call_python(const py::object& simnet,
                                                                          std::size_t layers);

void bind_codes(py::module_& module);
void bind_search(py::module_& module);
void bind_remote_scanner(py::module_& module);
void bind_cuda(py::module_& module);
void bind_dlpack(py::module_& module);
void bind_stored_rows(py::module_& module);
void bind_views(py::module_& module);
void bind_images(py::module_& module);
void bind_saliency(py::module_& module);

}  // namespace sketchtex::python

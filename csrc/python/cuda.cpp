#include "sketchtex/cuda.h"

#include "python/bindings.h"
#include "sketchtex/error.h"

namespace sketchtex::python {
namespace {

using Arrays = std::vector<py::object>;
using Unlocked = py::call_guard<py::gil_scoped_release>;

void* pointer(std::uintptr_t address) { return reinterpret_cast<void*>(address); }

cuda::DeviceMaps view_maps(const Arrays& layers) {
  if (layers.empty()) throw Error("Feature maps need at least one layer.");
  cuda::DeviceMaps maps;
  for (const py::object& layer : layers) {
    add_layer(layer.attr("shape").cast<std::vector<py::ssize_t>>(), maps.images, maps.shapes);
    const bool half = py::dtype(layer.attr("dtype")).equal(py::dtype("float16"));
    maps.layers.push_back({device_address(layer, py::dtype(half ? "float16" : "float32"),
                                          maps.images * maps.shapes.back().size()),
                           half});
  }
  return maps;
}

void bind_memory(py::module_& module) {
  py::class_<DeviceMemory>(module, "DeviceMemory")
      .def(py::init([](std::size_t bytes) { return DeviceMemory{cuda::allocate(bytes)}; }))
      .def_property_readonly("address", [](const DeviceMemory& memory) {
        return reinterpret_cast<std::uintptr_t>(memory.owner.get());
      });
  module.def("cuda_upload", [](std::uintptr_t to, const py::array& values) {
    unlocked([=, from = values.data(), bytes = values.nbytes()] {
      cuda::upload(pointer(to), from, bytes);
      if (cuda::is_pinned(from)) cuda::wait_for_stream();
    });
  });
  module.def("cuda_download", [](py::array& values, std::uintptr_t from) {
    unlocked([=, to = values.mutable_data(), bytes = values.nbytes()] {
      cuda::download(to, pointer(from), bytes);
    });
  });
  module.def("cuda_copy", [](std::uintptr_t to, std::uintptr_t from, std::size_t bytes) {
    cuda::copy(pointer(to), pointer(from), bytes);
  });
}

}  // namespace

void* device_address(const py::handle& array, const py::dtype& type, std::size_t count) {
  if (!py::dtype(array.attr("dtype")).equal(type)) {
    throw Error("This array on the GPU must be " + std::string(py::str(type)) + ", not " +
                std::string(py::str(array.attr("dtype"))) + ".");
  }
  if (array.attr("size").cast<std::size_t>() != count)
    throw Error("An array on the GPU has the wrong size.");
  return pointer(array.attr("address").cast<std::uintptr_t>());
}

void bind_cuda(py::module_& module) {
  module.attr("CUDA_BUILT") = cuda::built();
  module.def(
      "cuda_device",
      [] {
        const cuda::Device found = cuda::device();
        return std::tuple(found.name, found.total_bytes, found.free_bytes);
      },
      Unlocked());
  module.def("cuda_stream", [] { return reinterpret_cast<std::uintptr_t>(cuda::stream()); });
  module.def("cuda_self_check", cuda::self_check, Unlocked());
  module.def("cuda_fits", cuda::fits, Unlocked());
  bind_memory(module);

  module.def("cuda_layer_cosines", [](const Arrays& queries, const Arrays& gallery, bool paired,
                                      const py::object& out) {
    const cuda::DeviceMaps a = view_maps(queries), b = view_maps(gallery);
    float* cosines = on_device<float>(out, (paired ? 1 : a.images) * b.images * a.shapes.size());
    unlocked([&] { cuda::layer_cosines(a, b, paired, cosines); });
  });
  module.def("cuda_unit_vectors",
             [](const Layout& layout, const Arrays& layers, const py::object& out) {
               const cuda::DeviceMaps maps = view_maps(layers);
               float* vectors = on_device<float>(out, maps.images * layout.dimension());
               unlocked([&] { cuda::unit_vectors(layout, maps, vectors); });
             });
  module.def("cuda_blend", [](const Layout& layout, const Arrays& vectors,
                              const std::vector<float>& weights, const py::object& out) {
    std::vector<const float*> parts;
    for (const py::object& vector : vectors)
      parts.push_back(on_device<float>(vector, layout.dimension()));
    float* blended = on_device<float>(out, layout.dimension());
    unlocked([&] { cuda::blend(layout, parts, weights, blended); });
  });
  module.def("cuda_quantise", [](const Layout& layout, const py::object& vectors,
                                 const py::object& values, const py::object& scales) {
    const std::size_t count = py::len(values), size = count * layout.dimension();
    const float* from = on_device<float>(vectors, size);
    std::int8_t* codes = on_device<std::int8_t>(values, size);
    float* own_scales = on_device<float>(scales, count * layout.layers());
    unlocked([&] { cuda::quantise(layout, from, count, codes, own_scales); });
  });
}

}  // namespace sketchtex::python

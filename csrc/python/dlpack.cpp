// GPU arrays to and from other libraries, with no copy.
#include <string_view>

#include "python/bindings.h"
#include "sketchtex/error.h"

namespace sketchtex::python {
namespace {

// DLPack's DLManagedTensor, with its parts laid flat.
struct Tensor {
  void* data;
  std::int32_t device_type, device_id, dimensions;
  std::uint8_t type_code, bits;
  std::uint16_t lanes;
  std::int64_t *shape, *strides;
  std::uint64_t byte_offset;
  void* owner;
  void (*deleter)(Tensor*);
};

constexpr std::int32_t kCuda = 2;
constexpr const char *kFresh = "dltensor", *kTaken = "used_dltensor";
// By their type codes.
constexpr std::string_view kKinds = "iuf";
constexpr const char* kKindNames[] = {"int", "uint", "float"};

bool is_c_ordered(const Tensor& tensor) {
  std::int64_t expected = 1;
  for (std::int32_t axis = tensor.dimensions - 1; axis >= 0 && tensor.strides; --axis) {
    if (tensor.shape[axis] > 1 && tensor.strides[axis] != expected) return false;
    expected *= tensor.shape[axis];
  }
  return true;
}

py::tuple borrow(py::capsule capsule) {
  auto* tensor = static_cast<Tensor*>(PyCapsule_GetPointer(capsule.ptr(), kFresh));
  if (!tensor) throw py::error_already_set();
  if (tensor->type_code >= kKinds.size() || tensor->lanes != 1) {
    throw Error("Feature maps on the GPU must be float32 or float16.");
  }
  if (!is_c_ordered(*tensor))
    throw Error("An array on the GPU is read in place, so it must be contiguous, in C order.");
  if (tensor->device_type != kCuda || tensor->device_id != 0) {
    throw Error("The array must be on the first GPU; choose that with CUDA_VISIBLE_DEVICES.");
  }
  capsule.set_name(kTaken);
  const auto give_back = [tensor](void*) {
    cuda::wait_for_stream();  // Its owner may reuse it on another stream at once.
    if (tensor->deleter) tensor->deleter(tensor);
  };
  return py::make_tuple(
      DeviceMemory{cuda::Memory(static_cast<char*>(tensor->data) + tensor->byte_offset, give_back)},
      std::vector(tensor->shape, tensor->shape + tensor->dimensions),
      kKindNames[tensor->type_code] + std::to_string(tensor->bits));
}

struct Loan {
  Tensor tensor;
  std::vector<std::int64_t> shape;
  cuda::Memory memory;
};

py::capsule lend(const py::object& array, std::optional<std::uintptr_t> stream) {
  if (stream) cuda::hand_over(reinterpret_cast<void*>(*stream));
  const py::dtype type = array.attr("dtype");
  auto loan = std::make_unique<Loan>(Loan{{},
                                          array.attr("shape").cast<std::vector<std::int64_t>>(),
                                          array.attr("memory").cast<DeviceMemory&>().owner});
  loan->tensor = {reinterpret_cast<void*>(array.attr("address").cast<std::uintptr_t>()),
                  kCuda,
                  0,
                  static_cast<std::int32_t>(loan->shape.size()),
                  static_cast<std::uint8_t>(kKinds.find(type.kind())),
                  static_cast<std::uint8_t>(8 * type.itemsize()),
                  1,
                  loan->shape.data(),
                  nullptr,
                  0,
                  loan.get(),
                  [](Tensor* tensor) {
                    cuda::wait_for_device();  // The borrower's streams may still be using it.
                    delete static_cast<Loan*>(tensor->owner);
                  }};
  return py::capsule(&loan.release()->tensor, kFresh, [](PyObject* capsule) {
    if (!PyCapsule_IsValid(capsule, kFresh)) return;
    auto* tensor = static_cast<Tensor*>(PyCapsule_GetPointer(capsule, kFresh));
    tensor->deleter(tensor);
  });
}

}  // namespace

void bind_dlpack(py::module_& module) {
  module.def("from_dlpack", borrow);
  module.def("to_dlpack", lend);
}

}  // namespace sketchtex::python

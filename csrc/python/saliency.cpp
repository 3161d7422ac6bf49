#include "python/bindings.h"

namespace sketchtex::python {

void bind_saliency(py::module_&) {}

}  // namespace sketchtex::python

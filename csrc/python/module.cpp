#include "python/bindings.h"
#include "sketchtex/cpu.h"
#include "sketchtex/error.h"

PYBIND11_MODULE(_core, module) {
  using namespace sketchtex;
  pybind11::register_exception<Error>(module, "SketchtexError").attr("__module__") = "sketchtex_rt";
  module.def("instruction_set", instruction_set);
  module.def("instruction_sets", instruction_sets);
  module.def("thread_count", thread_count);
  module.attr("VERSION") = SKETCHTEX_VERSION;
  python::bind_codes(module);
  python::bind_search(module);
  python::bind_remote_scanner(module);
  python::bind_cuda(module);
  python::bind_dlpack(module);
  python::bind_stored_rows(module);
  python::bind_images(module);
  python::bind_views(module);
  python::bind_saliency(module);
}

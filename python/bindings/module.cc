// The extension module `sampan._native`, and how errors cross into Python.
#include <unistd.h>

#include <cstring>
#include <string_view>

#include "bindings.h"
#include "sampan/base/error.h"

namespace sampan::python {
namespace {

nb::handle exception_for(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kInvalidArgument: return PyExc_ValueError;
    case ErrorKind::kOutOfRange: return PyExc_IndexError;
    case ErrorKind::kResourceExhausted: return PyExc_MemoryError;
    case ErrorKind::kUnimplemented: return PyExc_NotImplementedError;
    case ErrorKind::kNotFound:
    case ErrorKind::kAlreadyExists:
    case ErrorKind::kPreconditionNotMet:
    case ErrorKind::kPermissionDenied:
    case ErrorKind::kExecutionTimeout:
    case ErrorKind::kUnavailable: return PyExc_RuntimeError;
    case ErrorKind::kExternal: return PyExc_OSError;
    case ErrorKind::kFatal: break;
  }
  return PyExc_SystemError;
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    // A message may quote the bytes of a damaged file.
    const auto length = static_cast<Py_ssize_t>(std::strlen(error.what()));
    const nb::object message = nb::steal(PyUnicode_DecodeUTF8(error.what(), length, "replace"));
    const nb::handle type = exception_for(error.kind());
    // Given an errno, OSError picks its own subclass, such as FileNotFoundError.
    const nb::object exception =
        error.system_code() != 0 ? type(error.system_code(), message) : type(message);
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  }
}

// What `sampan.core` exports, a class before those whose signatures name it.
void bind_core(nb::module_& module) {
  bind_attributes(module);
  bind_var_desc(module);
  bind_op_desc(module);
  bind_program_desc(module);
  bind_files(module);
  bind_node(module);
  bind_graph(module);
  bind_passes(module);
  bind_rewriter(module);
  bind_registry(module);
  bind_scope(module);
  bind_executor(module);
  bind_inference_model(module);
}

// Most programs only run models, so the core is bound when a name is first missed, or all are listed.
void bind_core_on_demand(nb::module_& module) {
  const auto bind = [handle = nb::handle(module)] {
    auto self = nb::borrow<nb::module_>(handle);
    for (const char* hook : {"__getattr__", "__dir__"}) {
      nb::getattr(self, hook).release();  // Python calls it without holding a reference.
      nb::delattr(self, hook);
    }
    bind_core(self);
    return self;
  };
  module.def("__getattr__", [bind](const nb::str& name) -> nb::object {
    // The import system probes for such names as `__path__`.
    if (std::string_view(name.c_str()).starts_with("__")) throw nb::attribute_error(name.c_str());
    return nb::getattr(bind(), name);
  });
  module.def("__dir__", [bind] { return nb::list(nb::getattr(bind(), "__dict__")); });
}

}  // namespace

WithoutGil::~WithoutGil() {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    // Before 3.14, Python ends a daemon thread that wants the GIL during shutdown by unwinding its stack,
    // which would abort the process here. The thread waits for the exit instead, as it does from 3.14 on.
    while (true) pause();
  }
}

}  // namespace sampan::python

NB_MODULE(_native, module) {
  namespace python = sampan::python;
  // Objects that a daemon thread or a cycle holds at exit are not leaks that a user can act on.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(python::translate_error);
  module.attr("version") = SAMPAN_VERSION;
  python::bind_flags(module);
  python::bind_model(module);
  python::bind_config(module);
  python::bind_predictor(module);
  python::bind_core_on_demand(module);
}

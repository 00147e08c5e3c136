// What the files of the extension module share.
#pragma once

#include <nanobind/nanobind.h>

namespace sampan::python {

namespace nb = nanobind;
using nb::literals::operator""_a;

void bind_model(nb::module_& module);
void bind_flags(nb::module_& module);
void bind_config(nb::module_& module);
void bind_predictor(nb::module_& module);

void bind_attributes(nb::module_& module);
void bind_var_desc(nb::module_& module);
void bind_op_desc(nb::module_& module);
void bind_program_desc(nb::module_& module);
void bind_files(nb::module_& module);
void bind_node(nb::module_& module);
void bind_graph(nb::module_& module);
void bind_passes(nb::module_& module);
void bind_rewriter(nb::module_& module);
void bind_registry(nb::module_& module);
void bind_scope(nb::module_& module);
void bind_executor(nb::module_& module);
void bind_inference_model(nb::module_& module);

// Lets other Python threads run during its lifetime.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* state_;
};

template <class Action>
auto without_gil(Action action) {
  const WithoutGil released;
  return action();
}

}  // namespace sampan::python

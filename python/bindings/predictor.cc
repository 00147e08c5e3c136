// `paddle.inference.Predictor`, its tensor handles and their enumerations.
#include "sampan/api/predictor.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>

#include "arrays.h"
#include "bindings.h"
#include "sampan/base/error.h"

namespace sampan::python {
namespace {

using Handle = Predictor::Handle;

// A position in kDataTypes, which is Paddle's value for it.
enum class DataType : uint8_t {};

struct NamedType {
  const char* name;
  DType dtype;
};

constexpr auto kDataTypes = std::to_array<NamedType>({
    {"FLOAT32", DType::kFloat32},
    {"INT64", DType::kInt64},
    {"INT32", DType::kInt32},
    {"UINT8", DType::kUInt8},
    {"INT8", DType::kInt8},
    {"FLOAT16", DType::kFloat16},
    {"BOOL", DType::kBool},
    {"FLOAT64", DType::kFloat64},
    {"BFLOAT16", DType::kBFloat16},
});

DataType data_type_of(DType dtype) {
  const auto* found = std::ranges::find(kDataTypes, dtype, &NamedType::dtype);
  if (found == kDataTypes.end()) unimplemented("DataType has no value for {}", name_of(dtype));
  return static_cast<DataType>(found - kDataTypes.begin());
}

std::vector<std::string> names_of(const std::vector<TensorSpec>& specs) {
  std::vector<std::string> names(specs.size());
  std::ranges::transform(specs, names.begin(), &TensorSpec::name);
  return names;
}

Results run_in_order(const Predictor& predictor, const std::vector<nb::object>& values, bool return_numpy) {
  const std::vector<TensorSpec>& specs = predictor.model().inputs();
  std::vector<LodTensor> inputs;
  inputs.reserve(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    inputs.push_back(to_feed(values[i], i < specs.size() ? specs[i].name : std::to_string(i)));
  }
  return to_results(without_gil([&] { return predictor.run_with_lod(inputs); }), return_numpy);
}

void refuse_hook(const Predictor& /*predictor*/, nb::handle /*hook*/) {
  unimplemented(
      "a Predictor calls no hooks, as its operators are fused; fetch the variables with sampan.static");
}

void refuse_gpu_pointer(const Handle& handle, const nb::args& /*arguments*/) {
  fail(ErrorKind::kUnavailable, "'{}' cannot share GPU memory: Sampan has only the device 'cpu'",
       handle.name());
}

void bind_data_type(nb::module_& module) {
  nb::enum_<DataType> type(module, "DataType", nb::is_arithmetic());
  for (const NamedType& row : kDataTypes) type.value(row.name, data_type_of(row.dtype));
  module.def(
      "get_num_bytes_of_data_type",
      [](DataType value) { return size_of(kDataTypes.at(static_cast<size_t>(value)).dtype); }, "dtype"_a);
}

void bind_handle(nb::module_& module) {
  nb::class_<Handle>(module, "Tensor", "An input or output of a predictor, valid through every run.")
      .def("name", &Handle::name)
      .def("share_external_data_by_ptr_name", refuse_gpu_pointer, "Raises RuntimeError.")
      .def("shape", &Handle::shape)
      .def("type", [](const Handle& handle) { return data_type_of(handle.dtype()); })
      .def("reshape", &Handle::reshape, "shape"_a, "Optional, since copy_from_cpu sets the shape itself.")
      .def(
          "copy_from_cpu",
          [](const Handle& handle, nb::handle data) {
            const Tensor tensor = to_tensor(data, handle.name());
            without_gil([&] { handle.copy_from(tensor); });
          },
          "data"_a)
      .def(
          "share_external_data",
          [](const Handle& handle, nb::handle data) { handle.share(to_tensor(data, handle.name())); },
          "data"_a, "Has runs read a contiguous array in place.")
      .def(
          "copy_to_cpu",
          [](const Handle& handle) { return to_array(without_gil([&] { return handle.copy_out(); })); },
          "A new array on every call.")
      .def("lod", &Handle::lod, "The offsets of each level.")
      .def("set_lod", &Handle::set_lod, "lod"_a, "An input keeps it until another is set.");
}

}  // namespace

void bind_predictor(nb::module_& module) {
  module.attr("paddle_version") = kPaddleVersion;
  module.def("get_version", version_text);
  bind_data_type(module);
  bind_handle(module);

  nb::class_<Predictor>(module, "Predictor", "A model that is fed and read through handles.")
      .def(
          "__init__",
          // By value: another thread may change the caller's config during the load.
          [](Predictor* self, Config config) {
            new (self) Predictor(without_gil([&] { return config.load(); }));
          },
          "config"_a)
      .def("get_input_names", [](const Predictor& predictor) { return names_of(predictor.model().inputs()); })
      .def("get_output_names",
           [](const Predictor& predictor) { return names_of(predictor.model().outputs()); })
      .def("get_input_handle", &Predictor::input, "name"_a)
      .def("get_output_handle", &Predictor::output, "name"_a)
      .def("run", nb::overload_cast<>(&Predictor::run, nb::const_), nb::call_guard<WithoutGil>(),
           "From the input handles to the output handles.")
      .def("run", run_in_order, "inputs"_a, "return_numpy"_a = true,
           "From arrays in feed order to new arrays in fetch order.")
      .def("clone", &Predictor::clone, "Shares the compiled model, and has handles of its own.")
      .def("register_input_hook", refuse_hook, "hook"_a)
      .def("register_output_hook", refuse_hook, "hook"_a)
      .def("try_shrink_memory", &Predictor::shrink_memory)
      .def("clear_intermediate_tensor", &Predictor::shrink_memory);
}

}  // namespace sampan::python

// Places, tensors, variables and scopes. What a variable holds lasts as long as the variable, which its
// Python object keeps alive.
#include "sampan/api/scope.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "arrays.h"
#include "bindings.h"
#include "desc_members.h"
#include "handles.h"
#include "sampan/api/place.h"
#include "sampan/base/error.h"

NB_MAKE_OPAQUE(sampan::TensorArray)

namespace sampan::python {
namespace {

constexpr auto kPartOfSelf = nb::rv_policy::reference_internal;

template <Place::Kind kKind>
struct PlaceOf : Place {
  explicit PlaceOf(int id = 0) : Place{kKind, id} {
    if (id < 0) invalid("a device's id must not be negative, but it is {}", id);
  }
};

void bind_places(nb::module_& module) {
  using enum Place::Kind;
  nb::class_<Place>(module, "Place", "A device. Any can be named, and only the CPU can be used.")
      .def("is_cpu_place", [](const Place& place) { return place.kind == kCpu; })
      .def("is_gpu_place", [](const Place& place) { return place.kind == kCuda; })
      .def("get_device_id", [](const Place& place) { return place.device; })
      .def("_equals", &Place::operator==)
      .def("__eq__", &Place::operator==, nb::is_operator(), nb::sig(kEqualsSignature))
      .def("__hash__", [](const Place& place) { return place.device; })
      .def("__repr__", [](const Place& place) { return to_string(place); });
  nb::class_<PlaceOf<kCpu>, Place>(module, "CPUPlace").def(nb::init<>());
  nb::class_<PlaceOf<kCuda>, Place>(module, "CUDAPlace").def(nb::init<int>(), "id"_a);
  nb::class_<PlaceOf<kCudaPinned>, Place>(module, "CUDAPinnedPlace").def(nb::init<>());
  nb::class_<PlaceOf<kXpu>, Place>(module, "XPUPlace").def(nb::init<int>(), "id"_a);
}

Array copy_as_array(const LodTensor& self, nb::handle dtype, std::optional<bool> copy) {
  if (!self.tensor.defined()) fail(ErrorKind::kPreconditionNotMet, "the tensor is not initialised");
  if (!copy.value_or(true)) invalid("a LoDTensor cannot be read without a copy");
  Array array = to_array(copy_of(self.tensor));
  return dtype.is_none() ? array : Array(array.attr("astype")(dtype, "copy"_a = false));
}

void set_lengths(LodTensor& self, const std::vector<Ints>& lengths) {
  Lod lod = lod_of_lengths(lengths);
  check_lod(lod, self.rows());
  self.lod = std::move(lod);
}

bool has_valid_lod(const LodTensor& self) {
  try {
    check_lod(self.lod, self.rows());
    return true;
  } catch (const Error&) {
    return false;
  }
}

void bind_tensor(nb::module_& module) {
  const auto shape = [](const LodTensor& self) { return self.tensor.shape(); };
  nb::class_<LodTensor>(module, "LoDTensor",
                        "An array, with optional offsets that cut its rows into sequences.")
      .def(nb::init<>())
      .def(
          "__init__",
          [](LodTensor* self, const std::vector<Ints>& lengths) {
            LodTensor tensor;
            set_lengths(tensor, lengths);
            new (self) LodTensor(std::move(tensor));
          },
          "recursive_sequence_lengths"_a)
      .def(
          "set",
          [](LodTensor& self, nb::handle array, const Place* place, bool /*zero_copy*/) {
            if (place != nullptr) require_available(*place);
            self.tensor = copy_of(to_tensor(array, "array"));
          },
          "array"_a, "place"_a.none() = nb::none(), "zero_copy"_a = false,
          "Always copies, which is how an executor can tell that a weight is unchanged.")
      .def("__array__", copy_as_array, "dtype"_a.none() = nb::none(), "copy"_a = nb::none())
      .def("shape", shape)
      .def("_get_dims", shape)
      .def("_dtype", [](const LodTensor& self) { return to_var_type(self.tensor.dtype()); })
      .def("_place", [](const LodTensor& /*self*/) { return PlaceOf<Place::Kind::kCpu>(); })
      .def("_is_initialized", [](const LodTensor& self) { return self.tensor.defined(); })
      .def("_clear",
           [](LodTensor& self) { self.tensor = Tensor(self.tensor.dtype(), self.tensor.shape(), nullptr); })
      .def("lod", [](const LodTensor& self) { return self.lod; })
      .def(
          "set_lod",
          [](LodTensor& self, Lod lod) {
            check_lod(lod, self.rows());
            self.lod = std::move(lod);
          },
          "lod"_a)
      .def("recursive_sequence_lengths", [](const LodTensor& self) { return lengths_of(self.lod); })
      .def("set_recursive_sequence_lengths", set_lengths, "recursive_sequence_lengths"_a)
      .def("has_valid_recursive_sequence_lengths", has_valid_lod)
      .def("__repr__", [](const LodTensor& self) {
        if (!self.tensor.defined()) return std::string("LoDTensor(not initialised)");
        return text("LoDTensor({}{})", name_of(self.tensor.dtype()), to_string(self.tensor.shape()));
      });
}

std::shared_ptr<LodTensor>& item_of(TensorArray& array, int64_t index) {
  const int64_t size = std::ssize(array);
  if (index < -size || index >= size)
    fail(ErrorKind::kOutOfRange, "the array has {} tensors, and none at index {}", size, index);
  return array[index < 0 ? index + size : index];
}

void bind_collections(nb::module_& module) {
  nb::class_<SelectedRows>(module, "SelectedRows", "Some rows of a matrix that has `height()` of them.")
      .def(nb::init<>())
      .def(nb::init<Ints, int64_t>(), "rows"_a, "height"_a)
      .def(
          "get_tensor", [](SelectedRows& self) -> LodTensor& { return self.value; }, kPartOfSelf)
      .def("numel", [](const SelectedRows& self) { return self.value.tensor.count(); })
      .def("height", [](const SelectedRows& self) { return self.height; })
      .def("set_height", [](SelectedRows& self, int64_t height) { self.height = height; })
      .def("rows", [](const SelectedRows& self) { return self.rows; })
      .def("set_rows", [](SelectedRows& self, Ints rows) { self.rows = std::move(rows); });

  nb::class_<TensorArray>(module, "LoDTensorArray")
      .def(nb::init<>())
      .def("__len__", [](const TensorArray& self) { return self.size(); })
      .def("__getitem__", [](TensorArray& self, int64_t index) { return item_of(self, index); })
      .def("__setitem__",
           [](TensorArray& self, int64_t index, const LodTensor& tensor) { *item_of(self, index) = tensor; })
      .def(
          "append",
          [](TensorArray& self, const LodTensor& tensor) {
            self.push_back(std::make_shared<LodTensor>(tensor));
          },
          "tensor"_a);
}

void bind_variable(nb::module_& module) {
  nb::class_<Variable>(module, "Variable",
                       "A value in a scope. The first accessor that is called fixes its kind.")
      .def("get_tensor", &Variable::tensor, kPartOfSelf)
      .def("get_selected_rows", &Variable::selected_rows, kPartOfSelf)
      .def("get_lod_tensor_array", &Variable::tensor_array, kPartOfSelf)
      .def("is_int", [](const Variable& self) { return self.get_if<int64_t>() != nullptr; })
      .def("get_int", [](Variable& self) { return self.integer(); })
      .def("set_int", [](Variable& self, int64_t value) { self.integer() = value; })
      .def("is_float", [](const Variable& self) { return self.get_if<double>() != nullptr; })
      .def("get_float", [](Variable& self) { return self.number(); })
      .def("set_float", [](Variable& self, double value) { self.number() = value; })
      .def("_is_initialized", &Variable::is_initialized);
}

void bind_scope_class(nb::module_& module) {
  nb::class_<Scope>(module, "Scope",
                    "Variables by name. Those that are held stay usable once they are erased.")
      .def(nb::init<>())
      .def("var", &Scope::var, "name"_a, "This scope's own variable, which is created if need be.")
      .def("find_var", &Scope::find_var, "name"_a,
           nb::sig("def find_var(self, name: str) -> Variable | None"), "Also looks in the ancestors.")
      .def("local_var_names", &Scope::local_names)
      .def("size", [](const Scope& self) { return self.local_names().size(); })
      .def(
          "erase",
          [](Scope& self, const std::vector<std::string>& names) {
            for (const std::string& name : names) self.erase(name);
          },
          "names"_a)
      .def("new_scope", &Scope::new_scope, nb::keep_alive<0, 1>())
      .def("_kids", &Scope::kids)
      .def("drop_kids", &Scope::drop_kids);
}

}  // namespace

void bind_scope(nb::module_& module) {
  bind_places(module);
  bind_tensor(module);
  bind_collections(module);
  bind_variable(module);
  bind_scope_class(module);
}

}  // namespace sampan::python

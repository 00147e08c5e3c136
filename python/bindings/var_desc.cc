// `VarDesc`, its `VarType`, and how a variable is distributed.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "arguments.h"
#include "attributes.h"
#include "desc_members.h"
#include "sampan/formats/model_files.h"
#include "sampan/program/edit.h"

namespace sampan::python {
namespace {

using Self = const VarHandle&;

void bind_var_type(nb::handle scope) {
  nb::enum_<VarType> types(scope, "VarType", nb::is_arithmetic(), "Element types, and kinds of variable.");
  using enum DType;
  for (const auto& [name, dtype] : {std::pair("BOOL", kBool),
                                    {"UINT8", kUInt8},
                                    {"INT8", kInt8},
                                    {"INT16", kInt16},
                                    {"INT32", kInt32},
                                    {"INT64", kInt64},
                                    {"FP16", kFloat16},
                                    {"FP32", kFloat32},
                                    {"FP64", kFloat64},
                                    {"BF16", kBFloat16},
                                    {"COMPLEX64", kComplex64},
                                    {"COMPLEX128", kComplex128}}) {
    types.value(name, to_var_type(dtype));
  }
  for (uint8_t code = 0; code <= static_cast<uint8_t>(VarKind::kSparseCsr); ++code) {
    const std::string name(paddle_name(static_cast<VarKind>(code)));
    if (!name.empty()) types.value(name.c_str(), static_cast<VarType>(code));
  }
  // Paddle 3's names.
  types.attr("DENSE_TENSOR") = types.attr("LOD_TENSOR");
  types.attr("DENSE_TENSOR_ARRAY") = types.attr("LOD_TENSOR_ARRAY");
  // Scripts write `if dtype:`, and the code of BOOL is 0.
  types.def("__bool__", [](VarType) { return true; });
}

void set_name(Self self, const Text& text) {
  VarDesc& var = self.get();
  std::string name = text.name();
  // A graph's variables are looked up from a block that does not hold them.
  const std::shared_ptr<BlockDesc> block = self.block ? self.block->block.lock() : nullptr;
  if (!block || block->vars.find(var.name) != &var) {
    var.name = std::move(name);
  } else if (name == var.name || !block->vars.contains(name)) {
    block->vars.rename(var.name, std::move(name));
  } else {
    fail(ErrorKind::kAlreadyExists, "cannot rename '{}': block {} already declares '{}'", var.name,
         self.block->index, name);
  }
}

// Python sees sizes below -1 as they were given.
Ints shape_of(const TensorDesc& tensor) {
  return checked_shape(tensor.stated_shape) == tensor.shape ? tensor.stated_shape : tensor.shape;
}

void set_shape(TensorDesc& tensor, const Ints& shape) {
  tensor.shape = checked_shape(shape);
  tensor.stated_shape = shape == tensor.shape ? Ints() : shape;
}

// Defines the getter and the setter of one field of all a reader's tensors.
template <class Field>
void bind_plural(nb::class_<VarHandle>& var, const std::string& name, Field (*get)(const TensorDesc&),
                 void (*set)(TensorDesc&, const Field&)) {
  var.def(name.c_str(), [get](Self self) {
    std::vector<Field> fields;
    for (const TensorDesc& tensor : reader_tensors_of(self.get())) fields.push_back(get(tensor));
    return fields;
  });
  var.def(("set_" + name).c_str(), [set](Self self, const std::vector<Field>& fields) {
    VarDesc edited = self.get();  // So that a bad item changes nothing.
    const std::span<TensorDesc> tensors = mutable_reader_tensors_of(edited, fields.size());
    for (size_t index = 0; index < fields.size(); ++index) set(tensors[index], fields[index]);
    self.get().reader_tensors = std::move(edited.reader_tensors);
  });
}

void bind_tensors(nb::class_<VarHandle>& var) {
  var.def("shape", [](Self self) { return shape_of(tensor_of(self.get())); })
      .def("set_shape", [](Self self, const Ints& shape) { set_shape(mutable_tensor_of(self.get()), shape); })
      .def("dtype", [](Self self) { return to_var_type(tensor_of(self.get()).dtype); })
      .def("set_dtype", [](Self self, VarType type) { mutable_tensor_of(self.get()).dtype = to_dtype(type); })
      .def("element_size", [](Self self) { return size_of(tensor_of(self.get()).dtype); })
      .def("lod_level", [](Self self) { return lod_level_of(self.get()); })
      .def("set_lod_level", [](Self self, int level) { set_lod_level(self.get(), level); });
  var.attr("get_shape") = var.attr("shape");
  bind_plural<Ints>(var, "shapes", shape_of, set_shape);
  bind_plural<VarType>(
      var, "dtypes", [](const TensorDesc& tensor) { return to_var_type(tensor.dtype); },
      [](TensorDesc& tensor, const VarType& type) { tensor.dtype = to_dtype(type); });
  bind_plural<int>(
      var, "lod_levels", [](const TensorDesc& tensor) { return tensor.lod_level; },
      [](TensorDesc& tensor, const int& level) {
        tensor.lod_level = level;
        tensor.states_lod_level = true;
      });
}

void bind_flags(nb::class_<VarHandle>& var) {
  var.def("persistable", [](Self self) { return self.get().persistable; })
      .def("set_persistable", [](Self self, Truth truth) {
        self.get().persistable = truth.value;
        self.get().states_persistable = true;
      });
  using Flag = std::optional<bool> VarDesc::*;
  for (const auto& [name, member] : {std::pair<std::string, Flag>("is_parameter", &VarDesc::is_parameter),
                                     {"stop_gradient", &VarDesc::stop_gradient},
                                     {"need_check_feed", &VarDesc::need_check_feed}}) {
    const Flag flag = member;
    var.def(name.c_str(), [flag](Self self) { return (self.get().*flag).value_or(false); })
        .def(("set_" + name).c_str(), [flag](Self self, Truth truth) { self.get().*flag = truth.value; })
        .def(("has_" + name).c_str(), [flag](Self self) { return (self.get().*flag).has_value(); })
        .def(("clear_" + name).c_str(), [flag](Self self) { (self.get().*flag).reset(); });
  }
}

const Attribute* find_attribute(const VarDesc& var, const Text& name) {
  const auto found = std::ranges::find(var.attributes, name.bytes, &Attribute::name);
  return found == var.attributes.end() ? nullptr : &*found;
}

void bind_var_attributes(nb::class_<VarHandle>& var) {
  var.def("has_attr", [](Self self, const Text& name) { return find_attribute(self.get(), name) != nullptr; })
      .def("attr",
           [](Self self, const Text& name) {
             if (const Attribute* attribute = find_attribute(self.get(), name)) return to_python(*attribute);
             fail(ErrorKind::kNotFound, "variable '{}' has no attribute '{}'", self.get().name, name.bytes);
           })
      .def("attr_names",
           [](Self self) {
             std::vector<std::string> names;
             for (const Attribute& attribute : self.get().attributes) names.push_back(attribute.name);
             return names;
           })
      .def("_set_attr",
           [](Self self, const Text& name, nb::handle value) {
             // A variable has no booleans, so they become integers.
             const AttrType declared = PySequence_Check(value.ptr()) != 0 ? AttrType::kInts : AttrType::kInt;
             Attribute attribute = to_attribute(name.name(), value, declared);
             set_attribute(self.get(), std::move(attribute));
           })
      .def("remove_attr",
           [](Self self, const Text& name) { remove_attribute(self.get().attributes, name.bytes); });
}

size_t rank_of(const VarDesc& var) { return var.tensor ? var.tensor->shape.size() : 0; }

const std::shared_ptr<TensorDistAttr>& dist_attr_of(VarDesc& var) {
  return var.dist_attr.made([&] { return TensorDistAttr::replicated(rank_of(var)); });
}

void bind_meshes(nb::module_& module) {
  nb::class_<ProcessMesh>(module, "ProcessMesh", "Processes arranged as an array.")
      .def(nb::init<>())
      .def(
          "__init__",
          [](ProcessMesh* self, const Ints& shape, const Ints& process_ids,
             const std::vector<Text>& dim_names) {
            ProcessMesh mesh{shape, process_ids, names_of(dim_names)};
            check_mesh(mesh);
            new (self) ProcessMesh(std::move(mesh));
          },
          "shape"_a, "process_ids"_a, "dim_names"_a)
      .def_ro("shape", &ProcessMesh::shape)
      .def_ro("process_ids", &ProcessMesh::process_ids)
      .def_ro("dim_names", &ProcessMesh::dim_names)
      .def_prop_ro("size", [](const ProcessMesh& self) { return self.process_ids.size(); })
      .def_prop_ro("ndim", [](const ProcessMesh& self) { return self.shape.size(); })
      .def("empty", [](const ProcessMesh& self) { return self.shape.empty(); })
      .def("__eq__", &ProcessMesh::operator==, nb::is_operator(), nb::sig(kEqualsSignature));

  nb::class_<ProcessMeshDesc>(module, "ProcessMeshDesc", "A mesh that has an id, and may be part of another.")
      .def(nb::init<Ints, Ints, int>(), "topology"_a, "process_group"_a, "parent_id"_a)
      .def_ro("id", &ProcessMeshDesc::id)
      .def_ro("parent", &ProcessMeshDesc::parent)
      .def_prop_ro("topology", [](const ProcessMeshDesc& self) { return self.mesh.shape; })
      .def_prop_ro("process_group", [](const ProcessMeshDesc& self) { return self.mesh.process_ids; });
}

void bind_dist_attr(nb::module_& module) {
  using Attr = TensorDistAttr;
  nb::class_<Attr>(module, "TensorDistAttr", "How a variable is laid out over a mesh.")
      .def(nb::init<>())
      .def(nb::init<const Attr&>())
      .def("__init__", [](Attr* self, Self var) { new (self) Attr(Attr::replicated(rank_of(var.get()))); })
      .def_prop_rw(
          "process_mesh", [](const Attr& self) { return self.process_mesh; },
          [](Attr& self, const ProcessMesh& mesh) { self.process_mesh = mesh; })
      .def_prop_rw(
          "dims_mapping", [](const Attr& self) { return self.dims_mapping; },
          [](Attr& self, const Ints& mapping) {
            if (self.dynamic_dims.empty() || mapping.empty()) self.dynamic_dims.assign(mapping.size(), false);
            self.dims_mapping = mapping;
          })
      .def_rw("batch_dim", &Attr::batch_dim)
      .def_rw("dynamic_dims", &Attr::dynamic_dims)
      .def_rw("annotated", &Attr::annotated)
      .def("is_annotated",
           [](const Attr& self, const std::string& name) {
             return self.annotated.contains(name) && self.annotated.at(name);
           })
      .def("mark_annotated",
           [](Attr& self, const std::string& name) {
             if (Attr::is_field(name)) self.annotated[name] = true;
           })
      .def("clear_annotated", [](Attr& self) { self.annotated.clear(); })
      .def(
          "verify",
          [](const Attr& self, const VarHandle* var) { return self.fits(var ? rank_of(var->get()) : 0); },
          "tensor"_a = nb::none());
}

}  // namespace

void bind_var_desc(nb::module_& module) {
  bind_meshes(module);
  bind_dist_attr(module);
  nb::class_<VarHandle> var(module, "VarDesc", "The declaration of a variable.");
  bind_var_type(var);
  bind_ids(var);
  var.def("__init__",
          [](VarHandle* self, const Text& name) { new (self) VarHandle(standalone(VarDesc{name.name()})); })
      .def("name", [](Self self) { return self.get().name; })
      .def("set_name", set_name, "Leaves operators as they are; `BlockDesc._rename_var` changes them too.")
      .def("type", [](Self self) { return to_var_type(self.get().kind); })
      .def("set_type", [](Self self, VarType type) { set_kind(self.get(), to_kind(type)); })
      .def_prop_rw(
          "dist_attr", [](Self self) { return dist_attr_of(self.get()); },
          [](Self self, const TensorDistAttr& value) { *dist_attr_of(self.get()) = value; })
      .def("serialize_to_string", [](Self self) { return to_bytes(serialize_var(self.get())); })
      .def(
          "__eq__",
          [](Self self, Self other) { return serialize_var(self.get()) == serialize_var(other.get()); },
          nb::is_operator(), nb::sig(kEqualsSignature))
      .def("__hash__", [](Self self) { return std::hash<std::string>()(self.get().name); });
  bind_tensors(var);
  bind_flags(var);
  bind_var_attributes(var);
}

}  // namespace sampan::python

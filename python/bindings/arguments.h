// Arguments that Paddle takes more freely than nanobind does.
#pragma once

#include <string>
#include <vector>

#include "bindings.h"
#include "sampan/formats/checks.h"

namespace sampan::python {

// A str, or bytes.
struct Text {
  std::string bytes;

  // For what is to be stored as a name.
  std::string name() const { return checked_name(bytes); }
};

inline std::vector<std::string> names_of(const std::vector<Text>& texts) {
  std::vector<std::string> names;
  names.reserve(texts.size());
  for (const Text& each : texts) names.push_back(each.name());
  return names;
}

// A bool, or any number.
struct Truth {
  bool value = false;
};

}  // namespace sampan::python

namespace nanobind::detail {

template <>
struct type_caster<sampan::python::Text> {
  NB_TYPE_CASTER(sampan::python::Text, const_name("str | bytes"))

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    Py_ssize_t size = 0;
    const char* data = nullptr;
    if (PyBytes_Check(source.ptr())) {
      data = PyBytes_AsString(source.ptr());
      size = PyBytes_Size(source.ptr());
    } else {
      data = PyUnicode_AsUTF8AndSize(source.ptr(), &size);
    }
    if (!data) {
      PyErr_Clear();
      return false;
    }
    value.bytes.assign(data, size);
    return true;
  }
};

template <>
struct type_caster<sampan::python::Truth> {
  NB_TYPE_CASTER(sampan::python::Truth, const_name("bool"))

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const int truth = PyNumber_Check(source.ptr()) != 0 ? PyObject_IsTrue(source.ptr()) : -1;
    if (truth < 0) PyErr_Clear();
    value.value = truth > 0;
    return truth >= 0;
  }
};

}  // namespace nanobind::detail

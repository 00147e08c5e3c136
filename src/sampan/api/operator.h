// One operator, run alone on the variables of a scope.
#pragma once

#include <string>
#include <vector>

#include "sampan/api/place.h"
#include "sampan/api/scope.h"

namespace sampan {

class Operator {
 public:
  // Takes a copy, in which absent attributes get their defaults and each "@TEMP@" output a name of its own.
  // Throws when the operator is unknown, or lacks a required slot or attribute.
  explicit Operator(OpDesc desc);

  const OpDesc& desc() const { return program_.blocks[0].ops[0]; }
  // Throws when the operator has no such attribute.
  const Attribute& attribute(std::string_view name) const;
  void set_attribute(Attribute attribute);

  // Intermediate outputs are the optional ones, such as XShape, unless they update an input.
  std::vector<std::string> output_vars(bool with_intermediates) const;

  // The outputs are stored last, so a run that throws leaves the scope as it was.
  void run(Scope& scope, const Place& place = {}) const;
  // Gives the outputs their shapes and element types. One that had others loses its elements. Sizes that
  // depend on data or on a LoD are found by computing the results.
  void infer_shape(Scope& scope) const;

 private:
  Program program_;
};

}  // namespace sampan

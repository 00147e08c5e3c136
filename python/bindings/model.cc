// Loading, running, profiling and summarising a model.
#include "sampan/api/model.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "bindings.h"
#include "sampan/api/diff.h"
#include "sampan/api/summary.h"
#include "sampan/base/error.h"
#include "sampan/formats/model_files.h"

namespace sampan::python {
namespace {

using Path = std::filesystem::path;

NamedLodTensors to_feeds(nb::handle mapping) {
  if (!nb::isinstance<nb::dict>(mapping) && !nb::hasattr(mapping, "items")) {
    throw nb::type_error(
        text("the feeds must map names to arrays, but are a {}", nb::inst_name(mapping).c_str()).c_str());
  }
  NamedLodTensors feeds;
  for (const nb::handle item : nb::borrow<nb::mapping>(mapping).items()) {
    std::string name;
    if (!nb::try_cast(item[0], name)) {
      throw nb::type_error(text("a feed's name must be a str, but is {}", nb::repr(item[0]).c_str()).c_str());
    }
    LodTensor value = to_feed(item[1], name);
    feeds.emplace_back(std::move(name), std::move(value));
  }
  return feeds;
}

std::string describe(const TensorSpec& spec) {
  return text("{}: {}{}{}", spec.name, name_of(spec.dtype), to_string(spec.shape),
              spec.lod_level > 0 ? text(" lod_level={}", spec.lod_level) : "");
}

void bind_records(nb::module_& module) {
  nb::class_<TensorSpec>(module, "TensorSpec", "An input or output of a model.")
      .def_ro("name", &TensorSpec::name)
      .def_prop_ro("dtype", [](const TensorSpec& spec) { return to_numpy(spec.dtype); })
      .def_prop_ro(
          "shape", [](const TensorSpec& spec) { return to_tuple(spec.shape); }, "-1 is an unknown size.")
      .def_ro("lod_level", &TensorSpec::lod_level, "How many levels of offsets cut its rows into sequences.")
      .def("__repr__", [](const TensorSpec& spec) { return text("TensorSpec({})", describe(spec)); });

  nb::class_<StepProfile>(module, "StepProfile", "What one step of a model did in one run.")
      .def_ro("kernel", &StepProfile::kernel)
      .def_ro("library", &StepProfile::library)
      .def_ro("source", &StepProfile::source, "The operator that the step came from.")
      .def_prop_ro(
          "shape", [](const StepProfile& step) { return to_tuple(step.shape); },
          "Of the result. Images are channels last.")
      .def_ro("flops", &StepProfile::flops)
      .def_ro("bytes", &StepProfile::bytes, "Of the operands and the result.")
      .def_ro("start", &StepProfile::start, "Seconds from the start of the run.")
      .def_ro("duration", &StepProfile::duration, "Seconds.")
      .def_ro("streamed", &StepProfile::streamed,
              "Whether its result went straight to the next steps, band by band.");

  nb::class_<Summary>(module, "Summary", "What a program file holds.")
      .def_ro("file", &Summary::file)
      .def_ro("format", &Summary::format)
      .def_ro("inputs", &Summary::inputs)
      .def_ro("outputs", &Summary::outputs)
      .def_ro("operators", &Summary::operators)
      .def_ro("parameters", &Summary::parameters)
      .def_ro("parameter_bytes", &Summary::parameter_bytes)
      .def_ro("flops", &Summary::flops)
      .def_ro("unsupported", &Summary::unsupported);

  nb::class_<ListedVariable>(module, "ListedVariable", "An input or output of an operator.")
      .def_ro("slot", &ListedVariable::slot)
      .def_ro("name", &ListedVariable::name)
      .def_ro("type", &ListedVariable::type);

  nb::class_<ListedOperator>(module, "ListedOperator", "An operator of a program file.")
      .def_ro("block", &ListedOperator::block)
      .def_ro("position", &ListedOperator::position)
      .def_ro("type", &ListedOperator::type)
      .def_ro("inputs", &ListedOperator::inputs)
      .def_ro("outputs", &ListedOperator::outputs);
}

void bind_model_class(nb::module_& module) {
  nb::class_<Model>(module, "Model", "A model compiled for all input shapes. Threads may share it.")
      .def_prop_ro("inputs", &Model::inputs, nb::rv_policy::copy, "In feed order.")
      .def_prop_ro("outputs", &Model::outputs, nb::rv_policy::copy, "In fetch order.")
      .def_prop_ro("threads", &Model::threads)
      .def_prop_ro("instruction_set", &Model::instruction_set)
      .def(
          "run",
          [](const Model& model, nb::handle mapping, bool return_numpy) {
            const NamedLodTensors feeds = to_feeds(mapping);
            return to_results(without_gil([&] { return model.run_with_lod(feeds); }), return_numpy);
          },
          "feeds"_a, "return_numpy"_a = true,
          nb::sig("def run(self, feeds: collections.abc.Mapping[str, object], return_numpy: bool = True)"
                  " -> list[typing.Any]"),
          "Runs on NumPy arrays, DLPack tensors or LoDTensors. Returns new arrays in fetch order, or without "
          "`return_numpy` LoDTensors.")
      .def(
          "profile",
          [](const Model& model, nb::handle mapping) {
            const NamedLodTensors feeds = to_feeds(mapping);
            return without_gil([&] { return model.profile(feeds); });
          },
          "feeds"_a,
          nb::sig("def profile(self, feeds: collections.abc.Mapping[str, object]) -> list[StepProfile]"),
          "Runs once, and times each step.")
      .def("shrink_memory", &Model::shrink_memory, nb::call_guard<WithoutGil>(),
           "Gives back the working memory that recent runs did not need.")
      .def("__repr__", [](const Model& model) {
        return text("Model(({}) -> ({}))", join(model.inputs(), ", ", describe),
                    join(model.outputs(), ", ", describe));
      });
}

// Defines a function of a model's two sources, followed by the LoadOptions as keywords.
template <class Program, class Weights, class... Names>
void bind_loader(nb::module_& module, const char* name, Model (*load)(Program, Weights, const LoadOptions&),
                 const Names&... names) {
  const LoadOptions defaults;
  module.def(
      name,
      [load](Program program, Weights weights, const std::string& device, std::optional<int> threads,
             const std::string& precision, bool optimize, const std::vector<std::string>& gradients,
             int partitions) {
        return load(program, weights,
                    {.device = device,
                     .threads = threads.value_or(0),
                     .precision = precision,
                     .optimize = optimize,
                     .gradients = gradients,
                     .partitions = partitions});
      },
      names..., nb::kw_only(), "device"_a = defaults.device, "threads"_a = nb::none(),
      "precision"_a = defaults.precision, "optimize"_a = defaults.optimize,
      "gradients"_a = defaults.gradients, "partitions"_a = defaults.partitions);
}

Model load_files(const Path& path, const std::optional<Path>& weights, const LoadOptions& options) {
  return without_gil([&] { return Model::load(path, weights, options); });
}

Model load_bytes(const nb::bytes& program, const nb::bytes& weights, const LoadOptions& options) {
  const std::string_view program_bytes(program.c_str(), program.size());
  const std::string_view weight_bytes(weights.c_str(), weights.size());
  return without_gil([&] { return Model::from_bytes(program_bytes, weight_bytes, options); });
}

void bind_comparison(nb::module_& module) {
  nb::class_<Difference>(module, "Difference")
      .def_ro("source", &Difference::source)
      .def_ro("variable", &Difference::variable)
      .def_ro("distance", &Difference::distance);
  nb::class_<Comparison>(module, "Comparison")
      .def_ro("outputs", &Comparison::outputs)
      .def_ro("operators", &Comparison::operators)
      .def_ro("first_departure", &Comparison::first_departure)
      .def_ro("fused", &Comparison::fused);
  module.def(
      "compare_with_reference",
      [](const Path& path, const std::optional<Path>& weights, nb::handle mapping, double tolerance,
         int threads) {
        const NamedLodTensors feeds = to_feeds(mapping);
        return without_gil([&] {
          const ModelFiles files = locate_model(path, weights);
          const Program program = read_program(files.program);
          return compare_with_reference(program, read_weights(program, files.weights), feeds, tolerance,
                                        {.threads = threads});
        });
      },
      "path"_a, "weights"_a.none(), "feeds"_a, "tolerance"_a, "threads"_a);
}

}  // namespace

void bind_model(nb::module_& module) {
  bind_comparison(module);
  bind_records(module);
  bind_model_class(module);
  bind_loader(module, "load", load_files, "path"_a, "weights"_a = nb::none());
  bind_loader(module, "load_bytes", load_bytes, "program"_a, "weights"_a = nb::bytes("", 0));
  module.def("summarize", summarize, "path"_a, "shapes"_a = nb::dict(), nb::call_guard<WithoutGil>());
  module.def("list_operators", list_operators, "path"_a, nb::call_guard<WithoutGil>());
}

}  // namespace sampan::python

// `paddle.inference.Config`, under the names that Paddle 2.6 and 3.2 give its methods.
#include "sampan/api/config.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>

#include "bindings.h"
#include "sampan/base/error.h"

namespace sampan::python {
namespace {

using Path = std::filesystem::path;

enum class Precision : uint8_t { kFloat32, kInt8, kHalf, kBfloat16 };

// Paddle's list of passes. Sampan has none of them, so it stays empty.
struct PassBuilder {};

struct Switch {
  bool PaddleTuning::* value;
  const char* getter;
  const char* setter;  // Takes `x=True`.
  const char* disabler = nullptr;
};

constexpr auto kSwitches = std::to_array<Switch>({
    {&PaddleTuning::ir_optim, "ir_optim", "switch_ir_optim"},
    {&PaddleTuning::new_ir, "new_ir_enabled", "enable_new_ir"},
    {&PaddleTuning::new_executor, "new_executor_enabled", "enable_new_executor"},
    {&PaddleTuning::memory_optim, "memory_optim_enabled", "enable_memory_optim"},
    {&PaddleTuning::onednn, "mkldnn_enabled", "enable_mkldnn", "disable_mkldnn"},
    {&PaddleTuning::onednn, "onednn_enabled", "enable_onednn", "disable_onednn"},
    {&PaddleTuning::onednn_bfloat16, "mkldnn_bfloat16_enabled", "enable_mkldnn_bfloat16"},
    {&PaddleTuning::onednn_bfloat16, "onednn_bfloat16_enabled", "enable_onednn_bfloat16"},
    {&PaddleTuning::onnxruntime, "onnxruntime_enabled", "enable_onnxruntime", "disable_onnxruntime"},
    {&PaddleTuning::feed_fetch_ops, "use_feed_fetch_ops_enabled", "switch_use_feed_fetch_ops"},
    {&PaddleTuning::specify_input_names, "specify_input_name", "switch_specify_input_names"},
    {&PaddleTuning::profile, "profile_enabled", "enable_profile"},
    {&PaddleTuning::glog_info_disabled, "glog_info_disabled", "disable_glog_info"},
});

// Their setters turn them on, whatever options they are given.
constexpr auto kSwitchesWithOptions = std::to_array<Switch>({
    {&PaddleTuning::onednn_int8, "mkldnn_int8_enabled", "enable_mkldnn_int8"},
    {&PaddleTuning::onednn_int8, "onednn_int8_enabled", "enable_onednn_int8"},
    {&PaddleTuning::openvino, "openvino_engine_enabled", "enable_openvino_engine"},
});

// Tuning that has no getter, or that belongs to an engine which cannot be turned on.
constexpr std::array kWithoutEffect = {
    "delete_pass",
    "disable_mkldnn_fc_passes",
    "disable_onednn_fc_passes",
    "enable_cinn",
    "enable_custom_passes",
    "enable_low_precision_io",
    "enable_ort_optimization",
    "enable_save_optim_model",
    "enable_tensorrt_memory_optim",
    "exp_disable_mixed_precision_ops",
    "exp_disable_tensorrt_ops",
    "exp_enable_mixed_precision_ops",
    "set_bfloat16_op",
    "set_mkldnn_cache_capacity",
    "set_mkldnn_op",
    "set_onednn_cache_capacity",
    "set_onednn_op",
    "set_optim_cache_dir",
    "set_optimization_level",
    "set_trt_dynamic_shape_info",
    "switch_ir_debug",
    "use_optimized_model",
};

struct MissingEngine {
  const char* name;
  const char* request;
  const char* getter = nullptr;
};

constexpr auto kMissingEngines = std::to_array<MissingEngine>({
    {"TensorRT", "enable_tensorrt_engine", "tensorrt_engine_enabled"},
    {"TensorRT", "enable_tensorrt_dla", "tensorrt_dla_enabled"},
    {"TensorRT", "enable_tensorrt_varseqlen", "tensorrt_varseqlen_enabled"},
    {"TensorRT", "enable_tuned_tensorrt_dynamic_shape", "tuned_tensorrt_dynamic_shape"},
    {"TensorRT", "collect_shape_range_info", "shape_range_info_collected"},
    {"XPU", "enable_xpu", "use_xpu"},
    {"XPU", "set_xpu_device_id"},
    {"XPU", "set_xpu_config"},
    {"IPU", "enable_ipu"},
    {"OpenCL", "enable_opencl", "use_opencl"},
    {"Paddle Lite", "enable_lite_engine", "lite_engine_enabled"},
    {"custom device", "enable_custom_device"},
});

template <class Class>
void accept_and_ignore(nb::class_<Class>& type, const char* method) {
  type.def(method, [](const Class&, const nb::args&, const nb::kwargs&) {}, "Has no effect.");
}

nb::str to_str(const Path& path) { return nb::steal<nb::str>(PyUnicode_DecodeFSDefault(path.c_str())); }

std::string first_bytes(const nb::bytes& buffer, size_t size, const char* name) {
  if (size > buffer.size()) invalid("{0}_size is {1}, but {0} has {2} bytes", name, size, buffer.size());
  return {buffer.c_str(), size};
}

void bind_model_source(nb::class_<Config>& type) {
  type.def(nb::init<>())
      .def(nb::init<const Config&>(), "other"_a)
      .def(nb::init<const Path&>(), "model_dir"_a)
      .def(nb::init<const Path&, const Path&>(), "prog_file"_a, "params_file"_a,
           "A program file and its weights file, or a folder and the prefix of the files in it.")
      .def("set_model", nb::overload_cast<const Path&>(&Config::set_model), "model_dir"_a)
      .def("set_model", nb::overload_cast<const Path&, const Path&>(&Config::set_model), "prog_file"_a,
           "params_file"_a)
      .def("set_prog_file", &Config::set_program_file)
      .def("set_params_file", &Config::set_weights_file)
      .def(
          "set_model_buffer",
          [](Config& config, const nb::bytes& program, size_t program_size, const nb::bytes& weights,
             size_t weights_size) {
            config.set_model_bytes(first_bytes(program, program_size, "prog_buffer"),
                                   first_bytes(weights, weights_size, "params_buffer"));
          },
          "prog_buffer"_a, "prog_buffer_size"_a, "params_buffer"_a, "params_buffer_size"_a)
      .def("model_dir", [](const Config& config) { return to_str(config.folder()); })
      .def("prog_file", [](const Config& config) { return to_str(config.program_file()); })
      .def("params_file", [](const Config& config) { return to_str(config.weights_file()); })
      .def("model_from_memory", &Config::from_memory);
}

void bind_devices(nb::class_<Config>& type) {
  type.def("set_cpu_math_library_num_threads", &Config::set_threads, "0 means all the CPUs available.")
      .def("cpu_math_library_num_threads", &Config::threads)
      .def(
          "enable_use_gpu",
          [](Config& config, int64_t megabytes, int id, Precision /*precision*/) {
            config.gpu = {.enabled = true, .id = id, .pool_megabytes = megabytes};
          },
          "memory_pool_init_size_mb"_a, "device_id"_a = 0, "precision_mode"_a = Precision::kFloat32)
      .def("disable_gpu", [](Config& config) { config.gpu.enabled = false; })
      .def("use_gpu", [](const Config& config) { return config.gpu.enabled; })
      .def("gpu_device_id", [](const Config& config) { return config.gpu.id; })
      .def("memory_pool_init_size_mb", [](const Config& config) { return config.gpu.pool_megabytes; });

  for (const MissingEngine& engine : kMissingEngines) {
    type.def(
        engine.request,
        [&engine](const Config&, const nb::args&, const nb::kwargs&) {
          fail(ErrorKind::kUnavailable,
               "Config.{}: Sampan has no {} back end; leave the call out to use the CPU", engine.request,
               engine.name);
        },
        "Raises RuntimeError.");
    if (engine.getter != nullptr) type.def(engine.getter, [](const Config&) { return false; });
  }
}

void bind_tuning(nb::class_<Config>& type) {
  const auto bind_getter = [&](const Switch& row) {
    type.def(row.getter, [&row](const Config& config) { return config.tuning.*row.value; });
  };
  for (const Switch& row : kSwitches) {
    bind_getter(row);
    // As an object, because clients pass 0 and 1 as well.
    type.def(
        row.setter, [&row](Config& config, nb::handle on) { config.tuning.*row.value = bool(nb::bool_(on)); },
        "x"_a = true);
    if (row.disabler != nullptr)
      type.def(row.disabler, [&row](Config& config) { config.tuning.*row.value = false; });
  }
  for (const Switch& row : kSwitchesWithOptions) {
    bind_getter(row);
    type.def(row.setter,
             [&row](Config& config, const nb::args&, const nb::kwargs&) { config.tuning.*row.value = true; });
  }
  for (const char* method : kWithoutEffect) accept_and_ignore(type, method);
}

}  // namespace

void bind_config(nb::module_& module) {
  const auto precision = nb::enum_<Precision>(module, "PrecisionType", nb::is_arithmetic())
                             .value("Float32", Precision::kFloat32)
                             .value("Int8", Precision::kInt8)
                             .value("Half", Precision::kHalf)
                             .value("Bfloat16", Precision::kBfloat16);

  nb::class_<PassBuilder> passes(module, "PassBuilder", "Paddle's passes, of which Sampan has none.");
  passes.def("all_passes", [](const PassBuilder&) { return std::vector<std::string>(); });
  for (const char* method : {"append_pass", "delete_pass", "insert_pass", "set_passes", "turn_on_debug"}) {
    accept_and_ignore(passes, method);
  }

  nb::class_<Config> type(module, "Config", "Names a model, and says how to run it.");
  type.attr("Precision") = precision;
  for (const nb::handle value : precision) type.attr(value.attr("name")) = value;
  bind_model_source(type);
  bind_devices(type);
  bind_tuning(type);
  type.def("pass_builder", [](const Config&) { return PassBuilder(); }).def("summary", &Config::summary);
}

}  // namespace sampan::python

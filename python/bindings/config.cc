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

// A view of the pass list of a Config, which it keeps alive.
struct PassBuilder {
  Config* config;
};

// The settings of an engine that cannot be turned on, or of a tuning that changes nothing.
struct XpuConfig {};
struct QuantizerConfig {};

// Fluid's first, plain form of Config.
struct NativeConfig {
  std::string model_dir;
  std::string prog_file;
  std::string param_file;
  bool use_gpu = false;
  int device = 0;
  float fraction_of_gpu_memory = -1;
  bool specify_input_name = false;
  int threads = 0;
};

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
    {&PaddleTuning::onednn_quantizer, "quantizer_enabled", "enable_quantizer"},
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
    {&PaddleTuning::tensorrt_dynamic_shape, "tensorrt_dynamic_shape_enabled", "set_trt_dynamic_shape_info"},
    {&PaddleTuning::tensorrt_explicit_quantization, "tensorrt_explicit_quantization_enabled",
     "enable_tensorrt_explicit_quantization"},
    {&PaddleTuning::tensorrt_inspector, "tensorrt_inspector_enabled", "enable_tensorrt_inspector"},
});

// Tuning that has no getter, or that belongs to an engine which cannot be turned on.
constexpr std::array kWithoutEffect = {
    "disable_mkldnn_fc_passes",
    "disable_onednn_fc_passes",
    "enable_cinn",
    "enable_custom_passes",
    "enable_low_precision_io",
    "enable_ort_optimization",
    "enable_save_optim_model",
    "enable_tensorrt_memory_optim",
    "exp_disable_mixed_precision_ops",
    "exp_disable_tensorrt_dynamic_shape_ops",
    "exp_disable_tensorrt_ops",
    "exp_disable_tensorrt_subgraph",
    "exp_enable_mixed_precision_ops",
    "exp_enable_use_cutlass",
    "exp_sparse_conv_using_buffer",
    "exp_specify_tensorrt_subgraph_precision",
    "load_ipu_config",
    "mark_trt_engine_outputs",
    "set_bfloat16_op",
    "set_ipu_config",
    "set_ipu_custom_info",
    "set_mkldnn_cache_capacity",
    "set_mkldnn_op",
    "set_onednn_cache_capacity",
    "set_onednn_op",
    "set_optim_cache_dir",
    "set_optimization_level",
    "switch_ir_debug",
    "use_optimized_model",
};

struct MissingEngine {
  PaddleEngine engine;
  const char* request;
  const char* getter = nullptr;
};

constexpr auto kMissingEngines = std::to_array<MissingEngine>({
    {PaddleEngine::kTensorRt, "enable_tensorrt_engine", "tensorrt_engine_enabled"},
    {PaddleEngine::kTensorRt, "enable_tensorrt_dla", "tensorrt_dla_enabled"},
    {PaddleEngine::kTensorRt, "enable_tensorrt_varseqlen", "tensorrt_varseqlen_enabled"},
    {PaddleEngine::kTensorRt, "enable_tuned_tensorrt_dynamic_shape", "tuned_tensorrt_dynamic_shape"},
    {PaddleEngine::kTensorRt, "collect_shape_range_info", "shape_range_info_collected"},
    {PaddleEngine::kXpu, "enable_xpu", "use_xpu"},
    {PaddleEngine::kXpu, "set_xpu_device_id"},
    {PaddleEngine::kXpu, "set_xpu_config"},
    {PaddleEngine::kXpu, "xpu_config"},
    {PaddleEngine::kIpu, "enable_ipu"},
    {PaddleEngine::kOpenCl, "enable_opencl", "use_opencl"},
    {PaddleEngine::kLite, "enable_lite_engine", "lite_engine_enabled"},
    {PaddleEngine::kLite, "nnadapter"},
    {PaddleEngine::kDlnne, "enable_dlnne"},
    {PaddleEngine::kCustomDevice, "enable_custom_device"},
    {PaddleEngine::kDistributed, "set_dist_config"},
    {PaddleEngine::kDistributed, "dist_config"},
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

NativeConfig to_native(const Config& config) {
  if (config.from_memory()) invalid("a NativeConfig names files, but this Config's model is in memory");
  return {.model_dir = config.folder(),
          .prog_file = config.program_file(),
          .param_file = config.weights_file(),
          .use_gpu = config.gpu.enabled,
          .device = config.gpu.id,
          .specify_input_name = config.tuning.specify_input_names,
          .threads = config.threads()};
}

Config from_native(const NativeConfig& native) {
  Config config =
      native.prog_file.empty() ? Config(native.model_dir) : Config(native.prog_file, native.param_file);
  config.gpu = {.enabled = native.use_gpu, .id = native.device};
  config.tuning.specify_input_names = native.specify_input_name;
  config.set_threads(native.threads);
  return config;
}

void bind_model_source(nb::class_<Config>& type) {
  type.def(nb::init<>())
      .def(nb::init<const Config&>(), "other"_a)
      .def(
          "__init__",
          [](Config* self, const NativeConfig& native) { new (self) Config(from_native(native)); },
          "native"_a)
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
      .def("memory_pool_init_size_mb", [](const Config& config) { return config.gpu.pool_megabytes; })
      .def("fraction_of_gpu_memory_for_pool", [](const Config&) { return 0.0; });
}

void bind_missing_engines(nb::class_<Config>& type) {
  for (const MissingEngine& row : kMissingEngines) {
    type.def(
        row.request,
        [&row](const Config&, const nb::args&, const nb::kwargs&) {
          refuse_engine(row.engine, text("Config.{}", row.request));
        },
        "Raises RuntimeError.");
    if (row.getter != nullptr) type.def(row.getter, [](const Config&) { return false; });
  }
  // Only a refused request would move these from Paddle's defaults.
  type.def("shape_range_info_path", [](const Config&) { return ""; })
      .def("tensorrt_precision_mode", [](const Config&) { return Precision::kFloat32; })
      .def("trt_allow_build_at_runtime", [](const Config&) { return false; })
      .def("xpu_device_id", [](const Config&) { return 0; });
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
  type.def("set_tensorrt_optimization_level",
           [](Config& config, int level) { config.tuning.tensorrt_optimization_level = level; })
      .def("tensorrt_optimization_level",
           [](const Config& config) { return config.tuning.tensorrt_optimization_level; })
      .def("quantizer_config", [](const Config&) { return QuantizerConfig(); })
      .def("delete_pass", [](Config& config, const std::string& name) { config.tuning.delete_pass(name); })
      .def("pass_builder", [](Config& config) { return PassBuilder{&config}; }, nb::keep_alive<0, 1>());
}

void bind_pass_builder(nb::module_& module) {
  using Names = std::vector<std::string>;
  nb::class_<PassBuilder> type(module, "PassBuilder", "A list of names. Sampan has none of Paddle's passes.");
  type.def("all_passes", [](PassBuilder self) { return self.config->tuning.passes; })
      .def("set_passes", [](PassBuilder self, const Names& names) { self.config->tuning.passes = names; })
      .def("append_pass",
           [](PassBuilder self, const std::string& name) { self.config->tuning.passes.push_back(name); })
      .def("insert_pass", [](PassBuilder self, size_t position,
                             const std::string& name) { self.config->tuning.insert_pass(position, name); })
      .def("delete_pass",
           [](PassBuilder self, const std::string& name) { self.config->tuning.delete_pass(name); })
      .def("debug_string", [](PassBuilder self) { return join(self.config->tuning.passes, "\n"); })
      .def("analysis_passes", [](PassBuilder /*self*/) { return Names(); });
  for (const char* method : {"append_analysis_pass", "turn_on_debug"}) accept_and_ignore(type, method);
}

void bind_lesser_configs(nb::module_& module) {
  nb::class_<NativeConfig>(module, "NativeConfig", "Fluid's first, plain form of Config.")
      .def(nb::init<>())
      .def_rw("model_dir", &NativeConfig::model_dir)
      .def_rw("prog_file", &NativeConfig::prog_file)
      .def_rw("param_file", &NativeConfig::param_file)
      .def_rw("use_gpu", &NativeConfig::use_gpu)
      .def_rw("device", &NativeConfig::device)
      .def_rw("fraction_of_gpu_memory", &NativeConfig::fraction_of_gpu_memory)
      .def_rw("specify_input_name", &NativeConfig::specify_input_name)
      .def("set_cpu_math_library_num_threads",
           [](NativeConfig& self, int threads) { self.threads = threads; })
      .def("cpu_math_library_num_threads", [](const NativeConfig& self) { return self.threads; });

  nb::class_<XpuConfig>(module, "XpuConfig", nb::dynamic_attr(), "Takes any setting. Config refuses it.")
      .def(nb::init<>());

  nb::class_<QuantizerConfig> quantizer(module, "MkldnnQuantizerConfig", "The arithmetic stays fp32.");
  for (const char* method : {"set_enabled_op_types", "set_quant_batch_size", "set_quant_data"}) {
    accept_and_ignore(quantizer, method);
  }
}

}  // namespace

void bind_config(nb::module_& module) {
  const auto precision = nb::enum_<Precision>(module, "PrecisionType", nb::is_arithmetic())
                             .value("Float32", Precision::kFloat32)
                             .value("Int8", Precision::kInt8)
                             .value("Half", Precision::kHalf)
                             .value("Bfloat16", Precision::kBfloat16);

  bind_pass_builder(module);
  bind_lesser_configs(module);

  nb::class_<Config> type(module, "Config", "Names a model, and says how to run it.");
  type.attr("Precision") = precision;
  for (const nb::handle value : precision) type.attr(value.attr("name")) = value;
  bind_model_source(type);
  bind_devices(type);
  bind_missing_engines(type);
  bind_tuning(type);
  type.def("summary", &Config::summary).def("to_native_config", to_native);
}

}  // namespace sampan::python

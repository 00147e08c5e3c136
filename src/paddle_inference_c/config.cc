#include "config.h"

#include <cstring>
#include <functional>

#include "boundary.h"

namespace sampan::c {
namespace {

template <class Action>
void edit(PD_Config* config, const Action& action) {
  guarded([&] {
    PD_Config& self = *required(config, "the config");
    try {
      action(self);
    } catch (const std::exception& error) {
      self.fault = error.what();
      throw;
    }
  });
}

template <class Getter>
auto get(PD_Config* config, const Getter& getter) {
  return guarded([&] { return std::invoke(getter, *required(config, "the config")); });
}

PD_Bool is_on(PD_Config* config, bool PaddleTuning::* tuning) {
  return get(config, [&](const Config& self) { return self.tuning.*tuning; });
}

void turn(PD_Config* config, bool PaddleTuning::* tuning, PD_Bool on = TRUE) {
  edit(config, [&](Config& self) { self.tuning.*tuning = on != FALSE; });
}

void turn(PD_Config* config, bool PD_Config::* tuning) {
  edit(config, [&](PD_Config& self) { self.*tuning = true; });
}

void accept(PD_Config* config) {
  edit(config, [](const Config&) {});
}

void request(PD_Config* config, PaddleEngine engine) {
  edit(config, [&](Config& self) { self.engines.insert(engine); });
}

PD_Bool is_requested(PD_Config* config, PaddleEngine engine) {
  return get(config, [&](const Config& self) { return self.engines.contains(engine); });
}

void request_custom_device(PD_Config* config, const char* type, int32_t device) {
  edit(config, [&](PD_Config& self) {
    self.engines.insert(PaddleEngine::kCustomDevice);
    self.device_type = required(type, "the type of the device");
    self.device_id = device;
  });
}

std::string bytes(const char* data, size_t size, std::string_view what) {
  const std::span checked = required(data, size, what);
  return {checked.begin(), checked.end()};
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

PD_Config* PD_ConfigCreate() {
  return guarded([] { return new PD_Config; });
}
void PD_ConfigDestroy(PD_Config* config) { delete config; }

PD_Cstr* PD_ConfigSummary(PD_Config* config) {
  return get(config, [](const Config& self) { return new_text(self.summary()); });
}
void PD_ConfigSetInvalid(PD_Config* config) {
  edit(config, [](PD_Config& self) { self.fault = "PD_ConfigSetInvalid was called on it"; });
}
PD_Bool PD_ConfigIsValid(PD_Config* config) {
  return get(config, [](const PD_Config& self) { return self.fault.empty(); });
}

// The model.

void PD_ConfigSetModel(PD_Config* config, const char* program_file, const char* weights_file) {
  edit(config, [&](Config& self) {
    self.set_model(required(program_file, "the program file"), required(weights_file, "the weights file"));
  });
}
void PD_ConfigSetModelDir(PD_Config* config, const char* folder) {
  edit(config, [&](Config& self) { self.set_model(required(folder, "the model's folder")); });
}
void PD_ConfigSetProgFile(PD_Config* config, const char* program_file) {
  edit(config, [&](Config& self) { self.set_program_file(required(program_file, "the program file")); });
}
void PD_ConfigSetParamsFile(PD_Config* config, const char* weights_file) {
  edit(config, [&](Config& self) { self.set_weights_file(required(weights_file, "the weights file")); });
}
void PD_ConfigSetModelBuffer(PD_Config* config, const char* program, size_t program_size, const char* weights,
                             size_t weights_size) {
  edit(config, [&](Config& self) {
    self.set_model_bytes(bytes(program, program_size, "the program"),
                         bytes(weights, weights_size, "the weights"));
  });
}
const char* PD_ConfigGetModelDir(PD_Config* config) {
  return get(config, [](const Config& self) { return self.folder().c_str(); });
}
const char* PD_ConfigGetProgFile(PD_Config* config) {
  return get(config, [](const Config& self) { return self.program_file().c_str(); });
}
const char* PD_ConfigGetParamsFile(PD_Config* config) {
  return get(config, [](const Config& self) { return self.weights_file().c_str(); });
}
PD_Bool PD_ConfigModelFromMemory(PD_Config* config) { return get(config, &Config::from_memory); }

// Devices and engines.

void PD_ConfigSetCpuMathLibraryNumThreads(PD_Config* config, int32_t threads) {
  edit(config, [&](Config& self) { self.set_threads(threads); });
}
int32_t PD_ConfigGetCpuMathLibraryNumThreads(PD_Config* config) { return get(config, &Config::threads); }

void PD_ConfigEnableUseGpu(PD_Config* config, uint64_t pool_megabytes, int32_t device, PD_PrecisionType) {
  edit(config, [&](Config& self) {
    self.gpu = {.enabled = true, .id = device, .pool_megabytes = narrowed<int32_t>(pool_megabytes)};
  });
}
void PD_ConfigDisableGpu(PD_Config* config) {
  edit(config, [](Config& self) { self.gpu.enabled = false; });
}
PD_Bool PD_ConfigUseGpu(PD_Config* config) {
  return get(config, [](const Config& self) { return self.gpu.enabled; });
}
int32_t PD_ConfigGpuDeviceId(PD_Config* config) {
  return get(config, [](const Config& self) { return self.gpu.id; });
}
int32_t PD_ConfigMemoryPoolInitSizeMb(PD_Config* config) {
  return get(config, [](const Config& self) { return static_cast<int32_t>(self.gpu.pool_megabytes); });
}
float PD_ConfigFractionOfGpuMemoryForPool(PD_Config* config) {
  return get(config, [](const Config&) { return 0.0F; });
}

void PD_ConfigEnableXpu(PD_Config* config, int32_t, PD_Bool, PD_Bool, const char*, const char*, PD_Bool,
                        PD_Bool) {
  request(config, PaddleEngine::kXpu);
}
PD_Bool PD_ConfigUseXpu(PD_Config* config) { return is_requested(config, PaddleEngine::kXpu); }
int32_t PD_ConfigXpuDeviceId(PD_Config* config) { return get(config, &PD_Config::device_id); }

void PD_ConfigEnableCustomDevice(PD_Config* config, char* type, int32_t device, PD_PrecisionType) {
  request_custom_device(config, type, device);
}
PD_Bool PD_ConfigUseCustomDevice(PD_Config* config) {
  return is_requested(config, PaddleEngine::kCustomDevice);
}
int32_t PD_ConfigCustomDeviceId(PD_Config* config) { return get(config, &PD_Config::device_id); }
char* PD_ConfigCustomDeviceType(PD_Config* config) {
  return get(config, [](const PD_Config& self) { return strdup(self.device_type.c_str()); });
}

void PD_ConfigEnableNpu(PD_Config* config, int32_t device) { request_custom_device(config, "npu", device); }
PD_Bool PD_ConfigUseNpu(PD_Config* config) {
  return get(config, [](const PD_Config& self) { return self.device_type == "npu"; });
}
int32_t PD_ConfigNpuDeviceId(PD_Config* config) { return get(config, &PD_Config::device_id); }

void PD_ConfigEnableLiteEngine(PD_Config* config, PD_PrecisionType, PD_Bool, size_t, const char**, size_t,
                               const char**) {
  request(config, PaddleEngine::kLite);
}
PD_Bool PD_ConfigLiteEngineEnabled(PD_Config* config) { return is_requested(config, PaddleEngine::kLite); }

void PD_ConfigEnableTensorRtEngine(PD_Config* config, int64_t, int32_t, int32_t, PD_PrecisionType, PD_Bool,
                                   PD_Bool) {
  request(config, PaddleEngine::kTensorRt);
}
PD_Bool PD_ConfigTensorRtEngineEnabled(PD_Config* config) {
  return is_requested(config, PaddleEngine::kTensorRt);
}

void PD_ConfigCollectShapeRangeInfo(PD_Config* config, const char* file) {
  edit(config, [&](PD_Config& self) {
    self.engines.insert(PaddleEngine::kTensorRt);
    self.shape_range_file = required(file, "the file of shape ranges");
    self.collects_shape_ranges = true;
  });
}
PD_Bool PD_ConfigShapeRangeInfoCollected(PD_Config* config) {
  return get(config, &PD_Config::collects_shape_ranges);
}
const char* PD_ConfigShapeRangeInfoPath(PD_Config* config) {
  return get(config, [](const PD_Config& self) { return strdup(self.shape_range_file.c_str()); });
}

// Switches that are only read back.

void PD_ConfigSwitchIrOptim(PD_Config* config, PD_Bool on) { turn(config, &PaddleTuning::ir_optim, on); }
PD_Bool PD_ConfigIrOptim(PD_Config* config) { return is_on(config, &PaddleTuning::ir_optim); }
void PD_ConfigEnableNewIR(PD_Config* config, PD_Bool on) { turn(config, &PaddleTuning::new_ir, on); }
PD_Bool PD_ConfigNewIREnabled(PD_Config* config) { return is_on(config, &PaddleTuning::new_ir); }
void PD_ConfigEnableNewExecutor(PD_Config* config, PD_Bool on) {
  turn(config, &PaddleTuning::new_executor, on);
}
PD_Bool PD_ConfigNewExecutorEnabled(PD_Config* config) { return is_on(config, &PaddleTuning::new_executor); }
void PD_ConfigEnableMemoryOptim(PD_Config* config, PD_Bool on) {
  turn(config, &PaddleTuning::memory_optim, on);
}
PD_Bool PD_ConfigMemoryOptimEnabled(PD_Config* config) { return is_on(config, &PaddleTuning::memory_optim); }
void PD_ConfigEnableProfile(PD_Config* config) { turn(config, &PaddleTuning::profile); }
PD_Bool PD_ConfigProfileEnabled(PD_Config* config) { return is_on(config, &PaddleTuning::profile); }
void PD_ConfigDisableGlogInfo(PD_Config* config) { turn(config, &PaddleTuning::glog_info_disabled); }
PD_Bool PD_ConfigGlogInfoDisabled(PD_Config* config) {
  return is_on(config, &PaddleTuning::glog_info_disabled);
}
void PD_ConfigDisableFCPadding(PD_Config* config) { turn(config, &PaddleTuning::fc_padding, FALSE); }
PD_Bool PD_ConfigUseFcPadding(PD_Config* config) { return is_on(config, &PaddleTuning::fc_padding); }
void PD_ConfigEnableCudnn(PD_Config* config) { turn(config, &PaddleTuning::cudnn); }
PD_Bool PD_ConfigCudnnEnabled(PD_Config* config) { return is_on(config, &PaddleTuning::cudnn); }
void PD_ConfigEnableGpuMultiStream(PD_Config* config) { turn(config, &PaddleTuning::thread_local_stream); }
PD_Bool PD_ConfigThreadLocalStreamEnabled(PD_Config* config) {
  return is_on(config, &PaddleTuning::thread_local_stream);
}
void PD_ConfigEnableONNXRuntime(PD_Config* config) { turn(config, &PaddleTuning::onnxruntime); }
void PD_ConfigDisableONNXRuntime(PD_Config* config) { turn(config, &PaddleTuning::onnxruntime, FALSE); }
PD_Bool PD_ConfigONNXRuntimeEnabled(PD_Config* config) { return is_on(config, &PaddleTuning::onnxruntime); }

void PD_ConfigEnableMKLDNN(PD_Config* config) { turn(config, &PaddleTuning::onednn); }
void PD_ConfigDisableMKLDNN(PD_Config* config) { turn(config, &PaddleTuning::onednn, FALSE); }
PD_Bool PD_ConfigMkldnnEnabled(PD_Config* config) { return is_on(config, &PaddleTuning::onednn); }
void PD_ConfigEnableMkldnnBfloat16(PD_Config* config) { turn(config, &PaddleTuning::onednn_bfloat16); }
PD_Bool PD_ConfigMkldnnBfloat16Enabled(PD_Config* config) {
  return is_on(config, &PaddleTuning::onednn_bfloat16);
}
void PD_ConfigEnableMkldnnInt8(PD_Config* config) { turn(config, &PaddleTuning::onednn_int8); }
PD_Bool PD_ConfigMkldnnInt8Enabled(PD_Config* config) { return is_on(config, &PaddleTuning::onednn_int8); }
void PD_ConfigEnableMkldnnQuantizer(PD_Config* config) { turn(config, &PaddleTuning::onednn_quantizer); }
PD_Bool PD_ConfigMkldnnQuantizerEnabled(PD_Config* config) {
  return is_on(config, &PaddleTuning::onednn_quantizer);
}

void PD_ConfigEnableONEDNN(PD_Config* config) { turn(config, &PaddleTuning::onednn); }
void PD_ConfigDisableONEDNN(PD_Config* config) { turn(config, &PaddleTuning::onednn, FALSE); }
PD_Bool PD_ConfigOnednnEnabled(PD_Config* config) { return is_on(config, &PaddleTuning::onednn); }
void PD_ConfigEnableOnednnBfloat16(PD_Config* config) { turn(config, &PaddleTuning::onednn_bfloat16); }
PD_Bool PD_ConfigOnednnBfloat16Enabled(PD_Config* config) {
  return is_on(config, &PaddleTuning::onednn_bfloat16);
}
void PD_ConfigEnableOnednnInt8(PD_Config* config) { turn(config, &PaddleTuning::onednn_int8); }
PD_Bool PD_ConfigOnednnInt8Enabled(PD_Config* config) { return is_on(config, &PaddleTuning::onednn_int8); }

void PD_ConfigSetTrtDynamicShapeInfo(PD_Config* config, size_t, const char**, size_t*, int32_t**, int32_t**,
                                     int32_t**, PD_Bool) {
  turn(config, &PaddleTuning::tensorrt_dynamic_shape);
}
PD_Bool PD_ConfigTensorRtDynamicShapeEnabled(PD_Config* config) {
  return is_on(config, &PaddleTuning::tensorrt_dynamic_shape);
}
void PD_ConfigEnableTunedTensorRtDynamicShape(PD_Config* config, const char* file, PD_Bool build_at_runtime) {
  edit(config, [&](PD_Config& self) {
    self.shape_range_file = required(file, "the file of shape ranges");
    self.tensorrt_tuned = true;
    self.tensorrt_builds_at_runtime = build_at_runtime != FALSE;
  });
}
PD_Bool PD_ConfigTunedTensorRtDynamicShape(PD_Config* config) {
  return get(config, &PD_Config::tensorrt_tuned);
}
PD_Bool PD_ConfigTrtAllowBuildAtRuntime(PD_Config* config) {
  return get(config, &PD_Config::tensorrt_builds_at_runtime);
}
void PD_ConfigEnableTensorRtDla(PD_Config* config, int32_t) { turn(config, &PD_Config::tensorrt_dla); }
PD_Bool PD_ConfigTensorRtDlaEnabled(PD_Config* config) { return get(config, &PD_Config::tensorrt_dla); }
void PD_ConfigEnableVarseqlen(PD_Config* config) { turn(config, &PD_Config::tensorrt_varying_lengths); }
void PD_ConfigEnableTensorRtOSS(PD_Config* config) { PD_ConfigEnableVarseqlen(config); }
PD_Bool PD_ConfigTensorRtOssEnabled(PD_Config* config) {
  return get(config, &PD_Config::tensorrt_varying_lengths);
}

void PD_ConfigAppendPass(PD_Config* config, const char* pass) { PD_ConfigInsertPass(config, SIZE_MAX, pass); }
void PD_ConfigInsertPass(PD_Config* config, size_t position, const char* pass) {
  edit(config, [&](Config& self) { self.tuning.insert_pass(position, required(pass, "the pass")); });
}
void PD_ConfigDeletePass(PD_Config* config, const char* pass) {
  edit(config, [&](Config& self) { self.tuning.delete_pass(required(pass, "the pass")); });
}
PD_OneDimArrayCstr* PD_ConfigAllPasses(PD_Config* config) {
  return get(config, [](const Config& self) { return new_texts(self.tuning.passes); });
}

// Tuning that has no getter.

void PD_ConfigSetOptimCacheDir(PD_Config* config, const char*) { accept(config); }
void PD_ConfigUseOptimizedModel(PD_Config* config, PD_Bool) { accept(config); }
void PD_ConfigSwitchIrDebug(PD_Config* config, PD_Bool) { accept(config); }
void PD_ConfigEnableORTOptimization(PD_Config* config) { accept(config); }
void PD_ConfigSetMkldnnCacheCapacity(PD_Config* config, int32_t) { accept(config); }
void PD_ConfigSetOnednnCacheCapacity(PD_Config* config, int32_t) { accept(config); }
void PD_ConfigSetMkldnnOp(PD_Config* config, size_t, const char**) { accept(config); }
void PD_ConfigSetOnednnOp(PD_Config* config, size_t, const char**) { accept(config); }
void PD_ConfigSetBfloat16Op(PD_Config* config, size_t, const char**) { accept(config); }
void PD_ConfigDisableTensorRtOPs(PD_Config* config, size_t, const char**) { accept(config); }
void PD_ConfigSetExecStream(PD_Config* config, void*) { accept(config); }
void PD_ConfigPartiallyRelease(PD_Config* config) { accept(config); }

}  // extern "C"
#pragma GCC visibility pop
}  // namespace sampan::c

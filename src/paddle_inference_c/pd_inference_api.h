/* Sampan's C API, which has the names, layouts and ownership of Paddle Inference's.
 *
 * Whatever a function returns through a pointer to a PD_ type is the caller's, and goes to that type's
 * Destroy function, in any order and on any thread. Arguments are only read, and only during the call.
 *
 * A failure gives null, false or zero. Its message goes to standard error, and is kept for SampanLastError.
 */
#ifndef SAMPAN_PD_INFERENCE_API_H
#define SAMPAN_PD_INFERENCE_API_H

#include <stddef.h>
#include <stdint.h>

#ifndef TRUE
#define TRUE 1
#define FALSE 0
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct PD_Config PD_Config;
typedef struct PD_Predictor PD_Predictor;
typedef struct PD_Tensor PD_Tensor;

typedef int8_t PD_Bool;

typedef int32_t PD_PrecisionType;
enum { PD_PRECISION_FLOAT32, PD_PRECISION_INT8, PD_PRECISION_HALF };

typedef int32_t PD_PlaceType;
enum { PD_PLACE_UNK = -1, PD_PLACE_CPU, PD_PLACE_GPU, PD_PLACE_XPU, PD_PLACE_CUSTOM };

/* Any other element type is PD_DATA_UNK, and cannot be copied in or out. */
typedef int32_t PD_DataType;
enum { PD_DATA_UNK = -1, PD_DATA_FLOAT32, PD_DATA_INT32, PD_DATA_INT64, PD_DATA_UINT8, PD_DATA_INT8 };

/* In the arrays that the library returns, the pointer is never null, even if the size is 0. */
typedef struct PD_OneDimArrayInt32 {
  size_t size;
  int32_t* data;
} PD_OneDimArrayInt32;

typedef struct PD_OneDimArrayInt64 {
  size_t size;
  int64_t* data;
} PD_OneDimArrayInt64;

typedef struct PD_OneDimArraySize {
  size_t size;
  size_t* data;
} PD_OneDimArraySize;

typedef struct PD_TwoDimArraySize {
  size_t size;
  PD_OneDimArraySize** data;
} PD_TwoDimArraySize;

typedef struct PD_OneDimArrayCstr {
  size_t size;
  char** data;
} PD_OneDimArrayCstr;

typedef struct PD_Cstr {
  size_t size; /* Counts the final NUL. */
  char* data;
} PD_Cstr;

typedef struct PD_IOInfo {
  PD_Cstr* name;
  PD_OneDimArrayInt64* shape; /* -1 is an unknown size. */
  PD_DataType dtype;
} PD_IOInfo;

typedef struct PD_IOInfos {
  size_t size;
  PD_IOInfo** io_info;
} PD_IOInfos;

#pragma GCC visibility push(default)

/* Why this thread's last call failed, or null if it did not. Valid until its next call; the Destroy functions
 * leave it alone. This is the one function that Paddle lacks. */
const char* SampanLastError(void);
/* Lines of "label: value", the first being the release of Paddle whose interface this is. */
const char* PD_GetVersion(void);

/* Each accepts null. */
void PD_ConfigDestroy(PD_Config* config);
void PD_PredictorDestroy(PD_Predictor* predictor);
void PD_TensorDestroy(PD_Tensor* tensor);
void PD_OneDimArrayInt32Destroy(PD_OneDimArrayInt32* array);
void PD_OneDimArrayInt64Destroy(PD_OneDimArrayInt64* array);
void PD_OneDimArraySizeDestroy(PD_OneDimArraySize* array);
void PD_TwoDimArraySizeDestroy(PD_TwoDimArraySize* array);
void PD_OneDimArrayCstrDestroy(PD_OneDimArrayCstr* array);
void PD_CstrDestroy(PD_Cstr* text);
void PD_IOInfoDestroy(PD_IOInfo* info);
void PD_IOInfosDestroy(PD_IOInfos* infos);

/* ---- Config: for one thread at a time. If a call on one fails, so does PD_PredictorCreate. ---- */

PD_Config* PD_ConfigCreate(void);
PD_Cstr* PD_ConfigSummary(PD_Config* config);
void PD_ConfigSetInvalid(PD_Config* config);
PD_Bool PD_ConfigIsValid(PD_Config* config);

/* Each way of naming a model replaces the one before. The content decides the format. */
void PD_ConfigSetModel(PD_Config* config, const char* program_file, const char* weights_file);
void PD_ConfigSetModelDir(PD_Config* config, const char* folder);
void PD_ConfigSetProgFile(PD_Config* config, const char* program_file);
void PD_ConfigSetParamsFile(PD_Config* config, const char* weights_file);
void PD_ConfigSetModelBuffer(PD_Config* config, const char* program, size_t program_size, const char* weights,
                             size_t weights_size);
/* These texts are the config's, and last until it names another model. */
const char* PD_ConfigGetModelDir(PD_Config* config);
const char* PD_ConfigGetProgFile(PD_Config* config);
const char* PD_ConfigGetParamsFile(PD_Config* config);
PD_Bool PD_ConfigModelFromMemory(PD_Config* config);

/* 0, the default, means the CPUs that affinity and cgroup quota allow. */
void PD_ConfigSetCpuMathLibraryNumThreads(PD_Config* config, int32_t threads);
int32_t PD_ConfigGetCpuMathLibraryNumThreads(PD_Config* config);

/* Requests for back ends that Sampan lacks. They are kept, and PD_PredictorCreate refuses them. */
void PD_ConfigEnableUseGpu(PD_Config* config, uint64_t pool_megabytes, int32_t device,
                           PD_PrecisionType precision);
void PD_ConfigDisableGpu(PD_Config* config);
PD_Bool PD_ConfigUseGpu(PD_Config* config);
int32_t PD_ConfigGpuDeviceId(PD_Config* config);
int32_t PD_ConfigMemoryPoolInitSizeMb(PD_Config* config);
float PD_ConfigFractionOfGpuMemoryForPool(PD_Config* config);
void PD_ConfigEnableXpu(PD_Config* config, int32_t l3_size, PD_Bool l3_locked, PD_Bool autotune,
                        const char* autotune_file, const char* precision, PD_Bool adaptive_lengths,
                        PD_Bool multi_stream);
PD_Bool PD_ConfigUseXpu(PD_Config* config);
int32_t PD_ConfigXpuDeviceId(PD_Config* config);
void PD_ConfigEnableNpu(PD_Config* config, int32_t device);
PD_Bool PD_ConfigUseNpu(PD_Config* config);
int32_t PD_ConfigNpuDeviceId(PD_Config* config);
void PD_ConfigEnableCustomDevice(PD_Config* config, char* type, int32_t device, PD_PrecisionType precision);
PD_Bool PD_ConfigUseCustomDevice(PD_Config* config);
int32_t PD_ConfigCustomDeviceId(PD_Config* config);
char* PD_ConfigCustomDeviceType(PD_Config* config); /* The caller frees it with free(). */
void PD_ConfigEnableLiteEngine(PD_Config* config, PD_PrecisionType precision, PD_Bool zero_copy,
                               size_t pass_count, const char** passes, size_t op_count, const char** ops);
PD_Bool PD_ConfigLiteEngineEnabled(PD_Config* config);
void PD_ConfigEnableTensorRtEngine(PD_Config* config, int64_t workspace_size, int32_t max_batch,
                                   int32_t min_subgraph, PD_PrecisionType precision, PD_Bool use_static,
                                   PD_Bool calibrate);
PD_Bool PD_ConfigTensorRtEngineEnabled(PD_Config* config);
void PD_ConfigCollectShapeRangeInfo(PD_Config* config, const char* file);
PD_Bool PD_ConfigShapeRangeInfoCollected(PD_Config* config);
const char* PD_ConfigShapeRangeInfoPath(PD_Config* config); /* The caller frees it with free(). */

/* Switches that tune Paddle itself. They can be read back, and change nothing. */
void PD_ConfigSwitchIrOptim(PD_Config* config, PD_Bool on);
PD_Bool PD_ConfigIrOptim(PD_Config* config);
void PD_ConfigEnableNewIR(PD_Config* config, PD_Bool on);
PD_Bool PD_ConfigNewIREnabled(PD_Config* config);
void PD_ConfigEnableNewExecutor(PD_Config* config, PD_Bool on);
PD_Bool PD_ConfigNewExecutorEnabled(PD_Config* config);
void PD_ConfigEnableMemoryOptim(PD_Config* config, PD_Bool on);
PD_Bool PD_ConfigMemoryOptimEnabled(PD_Config* config);
void PD_ConfigEnableProfile(PD_Config* config);
PD_Bool PD_ConfigProfileEnabled(PD_Config* config);
void PD_ConfigDisableGlogInfo(PD_Config* config);
PD_Bool PD_ConfigGlogInfoDisabled(PD_Config* config);
void PD_ConfigDisableFCPadding(PD_Config* config);
PD_Bool PD_ConfigUseFcPadding(PD_Config* config);
void PD_ConfigEnableONNXRuntime(PD_Config* config);
void PD_ConfigDisableONNXRuntime(PD_Config* config);
PD_Bool PD_ConfigONNXRuntimeEnabled(PD_Config* config);
void PD_ConfigEnableMKLDNN(PD_Config* config);
void PD_ConfigEnableONEDNN(PD_Config* config);
void PD_ConfigDisableMKLDNN(PD_Config* config);
void PD_ConfigDisableONEDNN(PD_Config* config);
PD_Bool PD_ConfigMkldnnEnabled(PD_Config* config);
PD_Bool PD_ConfigOnednnEnabled(PD_Config* config);
void PD_ConfigEnableMkldnnBfloat16(PD_Config* config);
void PD_ConfigEnableOnednnBfloat16(PD_Config* config);
PD_Bool PD_ConfigMkldnnBfloat16Enabled(PD_Config* config);
PD_Bool PD_ConfigOnednnBfloat16Enabled(PD_Config* config);
void PD_ConfigEnableMkldnnInt8(PD_Config* config);
void PD_ConfigEnableOnednnInt8(PD_Config* config);
PD_Bool PD_ConfigMkldnnInt8Enabled(PD_Config* config);
PD_Bool PD_ConfigOnednnInt8Enabled(PD_Config* config);
void PD_ConfigEnableMkldnnQuantizer(PD_Config* config);
PD_Bool PD_ConfigMkldnnQuantizerEnabled(PD_Config* config);
void PD_ConfigEnableCudnn(PD_Config* config);
PD_Bool PD_ConfigCudnnEnabled(PD_Config* config);
void PD_ConfigEnableGpuMultiStream(PD_Config* config);
PD_Bool PD_ConfigThreadLocalStreamEnabled(PD_Config* config);
void PD_ConfigSetTrtDynamicShapeInfo(PD_Config* config, size_t count, const char** names, size_t* ranks,
                                     int32_t** smallest, int32_t** largest, int32_t** usual,
                                     PD_Bool disable_half_plugins);
PD_Bool PD_ConfigTensorRtDynamicShapeEnabled(PD_Config* config);
void PD_ConfigEnableTunedTensorRtDynamicShape(PD_Config* config, const char* file, PD_Bool build_at_runtime);
PD_Bool PD_ConfigTunedTensorRtDynamicShape(PD_Config* config);
PD_Bool PD_ConfigTrtAllowBuildAtRuntime(PD_Config* config);
void PD_ConfigEnableTensorRtDla(PD_Config* config, int32_t core);
PD_Bool PD_ConfigTensorRtDlaEnabled(PD_Config* config);
void PD_ConfigEnableVarseqlen(PD_Config* config);
void PD_ConfigEnableTensorRtOSS(PD_Config* config);
PD_Bool PD_ConfigTensorRtOssEnabled(PD_Config* config);
/* The list holds only the passes that the caller has added, and none of them runs. */
void PD_ConfigAppendPass(PD_Config* config, const char* pass);
void PD_ConfigInsertPass(PD_Config* config, size_t position, const char* pass);
void PD_ConfigDeletePass(PD_Config* config, const char* pass);
PD_OneDimArrayCstr* PD_ConfigAllPasses(PD_Config* config);

/* More of them, which have nothing to read back. */
void PD_ConfigSetOptimCacheDir(PD_Config* config, const char* folder);
void PD_ConfigUseOptimizedModel(PD_Config* config, PD_Bool on);
void PD_ConfigSwitchIrDebug(PD_Config* config, PD_Bool on);
void PD_ConfigEnableORTOptimization(PD_Config* config);
void PD_ConfigSetMkldnnCacheCapacity(PD_Config* config, int32_t shapes);
void PD_ConfigSetOnednnCacheCapacity(PD_Config* config, int32_t shapes);
void PD_ConfigSetMkldnnOp(PD_Config* config, size_t count, const char** ops);
void PD_ConfigSetOnednnOp(PD_Config* config, size_t count, const char** ops);
void PD_ConfigSetBfloat16Op(PD_Config* config, size_t count, const char** ops);
void PD_ConfigDisableTensorRtOPs(PD_Config* config, size_t count, const char** ops);
void PD_ConfigSetExecStream(PD_Config* config, void* stream);
void PD_ConfigPartiallyRelease(PD_Config* config);

/* ---- Predictor: it holds one value for each input and output, which any thread may set or read. Calls on it
 * and its tensors take turns, so give each concurrent request a clone. ---- */

/* The config stays the caller's, and may be destroyed at once. */
PD_Predictor* PD_PredictorCreate(PD_Config* config);
/* Shares the compiled model, and starts with no inputs or results. */
PD_Predictor* PD_PredictorClone(PD_Predictor* predictor);

/* In feed and fetch order. */
size_t PD_PredictorGetInputNum(PD_Predictor* predictor);
size_t PD_PredictorGetOutputNum(PD_Predictor* predictor);
PD_OneDimArrayCstr* PD_PredictorGetInputNames(PD_Predictor* predictor);
PD_OneDimArrayCstr* PD_PredictorGetOutputNames(PD_Predictor* predictor);
PD_IOInfos* PD_PredictorGetInputInfos(PD_Predictor* predictor);
PD_IOInfos* PD_PredictorGetOutputInfos(PD_Predictor* predictor);
/* A handle stays valid through every run, and after its predictor is destroyed. */
PD_Tensor* PD_PredictorGetInputHandle(PD_Predictor* predictor, const char* name);
PD_Tensor* PD_PredictorGetOutputHandle(PD_Predictor* predictor, const char* name);

/* A run that fails leaves no results. */
PD_Bool PD_PredictorRun(PD_Predictor* predictor);
/* Both give back the memory that recent runs did not need. The second returns 0. */
void PD_PredictorClearIntermediateTensor(PD_Predictor* predictor);
uint64_t PD_PredictorTryShrinkMemory(PD_Predictor* predictor);

/* ---- Tensor. A failure to set an input leaves it without data, so that the next run fails too. ---- */

const char* PD_TensorGetName(PD_Tensor* tensor); /* It lasts as long as the handle. */
PD_DataType PD_TensorGetDataType(PD_Tensor* tensor);
/* An input starts with its declared shape. An output is [0] while there is no result. */
PD_OneDimArrayInt32* PD_TensorGetShape(PD_Tensor* tensor);
/* It comes before the data, which is dropped if the number of elements changes. */
void PD_TensorReshape(PD_Tensor* tensor, size_t rank, int32_t* shape);
/* Levels of offsets, outermost first. An input keeps them until others are set. */
void PD_TensorSetLod(PD_Tensor* tensor, PD_TwoDimArraySize* lod);
PD_TwoDimArraySize* PD_TensorGetLod(PD_Tensor* tensor);

void PD_TensorCopyFromCpuFloat(PD_Tensor* tensor, const float* data);
void PD_TensorCopyFromCpuInt64(PD_Tensor* tensor, const int64_t* data);
void PD_TensorCopyFromCpuInt32(PD_Tensor* tensor, const int32_t* data);
void PD_TensorCopyFromCpuUint8(PD_Tensor* tensor, const uint8_t* data);
void PD_TensorCopyFromCpuInt8(PD_Tensor* tensor, const int8_t* data);

/* The type must be the tensor's own. */
void PD_TensorCopyToCpuFloat(PD_Tensor* tensor, float* data);
void PD_TensorCopyToCpuInt64(PD_Tensor* tensor, int64_t* data);
void PD_TensorCopyToCpuInt32(PD_Tensor* tensor, int32_t* data);
void PD_TensorCopyToCpuUint8(PD_Tensor* tensor, uint8_t* data);
void PD_TensorCopyToCpuInt8(PD_Tensor* tensor, int8_t* data);

/* An input's own memory, which each run reads. It lasts until the type or the number of elements changes. */
float* PD_TensorMutableDataFloat(PD_Tensor* tensor, PD_PlaceType place);
int64_t* PD_TensorMutableDataInt64(PD_Tensor* tensor, PD_PlaceType place);
int32_t* PD_TensorMutableDataInt32(PD_Tensor* tensor, PD_PlaceType place);
uint8_t* PD_TensorMutableDataUint8(PD_Tensor* tensor, PD_PlaceType place);
int8_t* PD_TensorMutableDataInt8(PD_Tensor* tensor, PD_PlaceType place);

/* The elements in place, and their number. An output's last until the next run. */
float* PD_TensorDataFloat(PD_Tensor* tensor, PD_PlaceType* place, int32_t* count);
int64_t* PD_TensorDataInt64(PD_Tensor* tensor, PD_PlaceType* place, int32_t* count);
int32_t* PD_TensorDataInt32(PD_Tensor* tensor, PD_PlaceType* place, int32_t* count);
uint8_t* PD_TensorDataUint8(PD_Tensor* tensor, PD_PlaceType* place, int32_t* count);
int8_t* PD_TensorDataInt8(PD_Tensor* tensor, PD_PlaceType* place, int32_t* count);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif

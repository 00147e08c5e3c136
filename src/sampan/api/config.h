// What a Predictor is made from: `paddle.inference.Config`.
#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sampan/api/model.h"

#pragma GCC visibility push(default)
namespace sampan {

// The switches that tune Paddle itself, with its defaults. They are kept only to be read back: Sampan
// always takes its fastest path, and computes in fp32. An interface names them in a table of member pointers.
struct PaddleTuning {
  bool ir_optim = true;
  bool new_ir = false;
  bool new_executor = false;
  bool memory_optim = false;
  bool onednn = true;
  bool onednn_bfloat16 = false;
  bool onednn_int8 = false;
  bool onednn_quantizer = false;
  bool onnxruntime = false;
  bool openvino = false;
  bool feed_fetch_ops = false;
  bool specify_input_names = false;
  bool profile = false;
  bool glog_info_disabled = false;
  bool fc_padding = true;
  bool cudnn = false;
  bool thread_local_stream = false;
  bool tensorrt_dynamic_shape = false;
  bool tensorrt_explicit_quantization = false;
  bool tensorrt_inspector = false;
  int tensorrt_optimization_level = 3;

  // Sampan has none of Paddle's passes, so the list holds only what the caller has added.
  std::vector<std::string> passes;
  // A position past the end, which Paddle's longer list may have, means the end.
  void insert_pass(size_t position, std::string name);
  void delete_pass(std::string_view name);
};

// The back ends of Paddle's that Sampan lacks.
enum class PaddleEngine : uint8_t {
  kTensorRt,
  kXpu,
  kIpu,
  kOpenCl,
  kLite,
  kDlnne,
  kCustomDevice,
  kDistributed,
};

// Throws kUnavailable, on behalf of the function `caller`.
[[noreturn]] void refuse_engine(PaddleEngine engine, std::string_view caller);

class Config {
 public:
  Config() = default;
  explicit Config(const std::filesystem::path& folder) { set_model(folder); }
  Config(const std::filesystem::path& first, const std::filesystem::path& second) {
    set_model(first, second);
  }

  // Each way of naming a model replaces the one before.
  void set_model(const std::filesystem::path& folder);
  // A program file and its weights file, or a folder and the prefix of the files in it.
  void set_model(const std::filesystem::path& first, const std::filesystem::path& second);
  void set_program_file(const std::filesystem::path& file);
  void set_weights_file(const std::filesystem::path& file);
  void set_model_bytes(std::string program, std::string weights);

  // Empty where the model was named another way.
  const std::filesystem::path& folder() const { return source_.folder; }
  const std::filesystem::path& program_file() const { return source_.program_file; }
  const std::filesystem::path& weights_file() const { return source_.weights_file; }
  bool from_memory() const { return source_.bytes != nullptr; }

  // 0, the default, means the CPUs that affinity and cgroup quota allow.
  void set_threads(int threads);
  int threads() const { return threads_; }

  // A request that cannot be met fails at `load`, so it can still be withdrawn.
  struct Gpu {
    bool enabled = false;
    int id = 0;
    int64_t pool_megabytes = 100;
  };
  Gpu gpu;
  std::set<PaddleEngine> engines;
  PaddleTuning tuning;

  Model load() const;
  // The settings that have an effect, one to a line.
  std::string summary() const;

 private:
  struct Bytes {
    std::string program;
    std::string weights;
  };
  struct Source {
    std::filesystem::path folder;
    std::filesystem::path program_file;
    std::filesystem::path weights_file;
    std::shared_ptr<const Bytes> bytes;
  };

  LoadOptions options() const;
  const std::filesystem::path& model_path() const;

  Source source_;
  int threads_ = 0;
};

}  // namespace sampan
#pragma GCC visibility pop

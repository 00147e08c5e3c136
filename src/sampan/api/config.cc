#include "sampan/api/config.h"

#include <algorithm>
#include <array>
#include <optional>
#include <system_error>
#include <utility>

#include "sampan/base/error.h"
#include "sampan/formats/model_files.h"

namespace sampan {

void PaddleTuning::insert_pass(size_t position, std::string name) {
  passes.insert(passes.begin() + static_cast<ptrdiff_t>(std::min(position, passes.size())), std::move(name));
}

void PaddleTuning::delete_pass(std::string_view name) { std::erase(passes, name); }

void refuse_engine(PaddleEngine engine, std::string_view caller) {
  constexpr std::array kNames = {"TensorRT",    "XPU",   "IPU",           "OpenCL",
                                 "Paddle Lite", "DLNNE", "custom device", "distributed inference"};
  fail(ErrorKind::kUnavailable, "{}: Sampan has no {} back end; leave the request out to use the CPU", caller,
       kNames.at(static_cast<size_t>(engine)));
}

void Config::set_model(const std::filesystem::path& folder) { source_ = {.folder = folder}; }

void Config::set_model(const std::filesystem::path& first, const std::filesystem::path& second) {
  std::error_code unreadable;  // Loading reports it.
  if (std::filesystem::is_directory(first, unreadable)) {
    const ModelFiles files = locate_model(first / second);
    source_ = {.program_file = files.program, .weights_file = files.weights};
  } else {
    source_ = {.program_file = first, .weights_file = second};
  }
}

void Config::set_program_file(const std::filesystem::path& file) {
  source_ = {.program_file = file, .weights_file = source_.weights_file};
}

void Config::set_weights_file(const std::filesystem::path& file) {
  source_.weights_file = file;
  source_.bytes = nullptr;
}

void Config::set_model_bytes(std::string program, std::string weights) {
  source_ = {.bytes = std::make_shared<const Bytes>(Bytes{std::move(program), std::move(weights)})};
}

void Config::set_threads(int threads) {
  if (threads < 0)
    invalid("the number of threads must be positive, or 0 for the default, but is {}", threads);
  threads_ = threads;
}

Model Config::load() const {
  if (!engines.empty()) refuse_engine(*engines.begin(), "Config");
  if (from_memory()) return Model::from_bytes(source_.bytes->program, source_.bytes->weights, options());
  if (model_path().empty()) invalid("the Config names no model: call set_model or set_model_buffer first");
  const auto weights = weights_file().empty() ? std::nullopt : std::optional(weights_file());
  return Model::load(model_path(), weights, options());
}

std::string Config::summary() const {
  std::string lines = text("model: {}\n", from_memory() ? "in memory" : model_path().string());
  if (!weights_file().empty()) lines += text("weights: {}\n", weights_file().string());
  return lines + text("device: {}\nthreads: {}\n", options().device,
                      threads_ == 0 ? "all available" : std::to_string(threads_));
}

LoadOptions Config::options() const { return {.device = gpu.enabled ? "cuda" : "cpu", .threads = threads_}; }

const std::filesystem::path& Config::model_path() const {
  return program_file().empty() ? folder() : program_file();
}

}  // namespace sampan

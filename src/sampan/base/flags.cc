#include "sampan/base/flags.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <cstdlib>
#include <optional>

#include "sampan/base/digits.h"
#include "sampan/base/error.h"

namespace sampan {
namespace {

// The spellings that gflags takes.
std::optional<Flag::Value> parse_bool(std::string spelling) {
  for (char& letter : spelling) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  constexpr std::array<std::string_view, 10> kFalseThenTrue{"0", "f", "false", "n", "no",
                                                            "1", "t", "true",  "y", "yes"};
  const auto* found = std::ranges::find(kFalseThenTrue, spelling);
  return found == kFalseThenTrue.end() ? std::nullopt
                                       : std::optional<Flag::Value>(found - kFalseThenTrue.begin() >= 5);
}

}  // namespace

Flag::Flag(std::string_view name, Value fallback, std::string_view description, Use use, Check check)
    : name_("FLAGS_" + std::string(name)),
      fallback_(std::move(fallback)),
      description_(description),
      use_(use),
      check_(std::move(check)) {
  store(fallback_);
}

std::string_view Flag::type() const {
  return std::array{"bool", "int", "float", "str"}.at(fallback_.index());
}

std::string Flag::valid_values() const {
  return text("{} {}{}{}", type() == "int" ? "an" : "a", type(), check_.accepts ? " " : "",
              check_.description);
}

double Flag::real() const { return std::bit_cast<double>(integer()); }

std::string Flag::string() const {
  const std::scoped_lock lock(string_mutex_);
  return string_;
}

Flag::Value Flag::value() const {
  if (std::holds_alternative<bool>(fallback_)) return enabled();
  if (std::holds_alternative<int64_t>(fallback_)) return integer();
  if (std::holds_alternative<double>(fallback_)) return real();
  return string();
}

Flag::Value Flag::checked(const Value& value) const {
  Value converted = value;
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    if (std::holds_alternative<double>(fallback_)) converted = static_cast<double>(*integer);
    if (std::holds_alternative<bool>(fallback_) && (*integer == 0 || *integer == 1))
      converted = *integer == 1;
  }
  if (converted.index() != fallback_.index() || (check_.accepts && !check_.accepts(converted))) {
    invalid("{} must be {}, but it is given {}", name_, valid_values(),
            std::visit([](const auto& given) { return text("'{}'", given); }, value));
  }
  return converted;
}

void Flag::set(const Value& value) {
  store(checked(value));
  is_set_ = true;
}

void Flag::parse(std::string_view spelling) {
  std::optional<Value> value;
  if (std::holds_alternative<bool>(fallback_)) value = parse_bool(std::string(spelling));
  if (std::holds_alternative<int64_t>(fallback_)) value = parse_as<int64_t>(spelling);
  if (std::holds_alternative<double>(fallback_)) value = parse_as<double>(spelling);
  set(value.value_or(std::string(spelling)));
}

void Flag::store(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) bits_ = *flag;
  if (const auto* integer = std::get_if<int64_t>(&value)) bits_ = *integer;
  if (const auto* real = std::get_if<double>(&value)) bits_ = std::bit_cast<int64_t>(*real);
  if (const auto* string = std::get_if<std::string>(&value)) {
    const std::scoped_lock lock(string_mutex_);
    string_ = *string;
  }
}

Flag& Flags::define(std::string_view name, Flag::Value fallback, std::string_view description,
                    Flag::Check check, Flag::Use use) {
  return all_.emplace_back(name, std::move(fallback), description, use, std::move(check));
}

Flag::Check Flags::between(int64_t lowest, int64_t highest) {
  return {highest >= INT32_MAX ? text("of {} or more", lowest) : text("from {} to {}", lowest, highest),
          [=](const Flag::Value& value) {
            return lowest <= std::get<int64_t>(value) && std::get<int64_t>(value) <= highest;
          }};
}

Flag::Check Flags::fraction() {
  return {"from 0 to 1", [](const Flag::Value& value) {
            return 0 <= std::get<double>(value) && std::get<double>(value) <= 1;
          }};
}

// Grouped by the reason that they have no effect, which stands as their description.
void Flags::define_ignored() {
  struct Row {
    std::string_view name;
    Flag::Value fallback;
    Flag::Check check;
  };
  const auto group = [&](std::string_view reason, std::initializer_list<Row> rows) {
    for (const Row& row : rows) define(row.name, row.fallback, reason, row.check, Flag::Use::kIgnored);
  };
  const auto count = [](std::string_view name, int64_t fallback) {
    return Row{name, fallback, between(0, INT64_MAX)};
  };
  const std::string none;
  const Flag::Check strategies{
      "among auto_growth, naive_best_fit and thread_local", [](const Flag::Value& value) {
        const auto& name = std::get<std::string>(value);
        return name == "auto_growth" || name == "naive_best_fit" || name == "thread_local";
      }};

  constexpr std::string_view kPlanned =
      "Memory is planned for each shape, so there is no collector or pool to tune.";
  group(kPlanned, {{"allocator_strategy", std::string("auto_growth"), strategies},
                   {"eager_delete_scope", true},
                   {"eager_delete_tensor_gb", 0.0},
                   {"fast_eager_deletion_mode", true},
                   count("initial_cpu_memory_in_mb", 500),
                   {"memory_fraction_of_eager_deletion", 1.0, fraction()}});
  for (const char* name : {"free_idle_chunk", "free_when_no_cache_hit"})
    define(name, false, kPlanned, {}, Flag::Use::kReadOnly);
  group("The kernels are Sampan's own, and all run on its one thread pool.",
        {count("inner_op_parallelism", 0),
         {"tracer_mkldnn_ops_off", none},
         {"tracer_mkldnn_ops_on", none},
         {"use_mkldnn", false},
         {"use_ngraph", false}});
  group("Sampan runs on the CPU.", {{"conv2d_disable_cudnn", false},
                                    count("conv_workspace_size_limit", 512),
                                    {"cudnn_batchnorm_spatial_persistent", false},
                                    {"cudnn_deterministic", false},
                                    {"cudnn_exhaustive_search", false},
                                    {"enable_cublas_tensor_op_math", false},
                                    {"fraction_of_cuda_pinned_memory_to_use", 0.5, fraction()},
                                    {"fraction_of_gpu_memory_to_use", 0.92, fraction()},
                                    count("gpu_memory_limit_mb", 0),
                                    count("initial_gpu_memory_in_mb", 0),
                                    count("multiple_of_cupti_buffer_size", 1),
                                    count("reallocate_gpu_memory_in_mb", 0),
                                    {"selected_gpus", none},
                                    {"selected_npus", none},
                                    {"selected_xpus", none},
                                    {"use_pinned_memory", true}});
  group("Sampan does not train.", {{"enable_parallel_graph", false},
                                   {"fuse_parameter_groups_size", int64_t{3}},
                                   {"fuse_parameter_memory_size", -1.0},
                                   count("max_inplace_grad_add", 0),
                                   {"reader_queue_speed_test_mode", false},
                                   {"sort_sum_gradient", false}});
  group("Sampan runs in one process.", {{"enable_rpc_profiler", false},
                                        count("rpc_get_thread_num", 12),
                                        count("rpc_prefetch_thread_num", 12),
                                        count("rpc_send_thread_num", 12),
                                        {"sync_nccl_allreduce", true}});
  group("Profiles come from `sampan bench --profile`.",
        {{"pe_profile_fname", none}, {"tracer_profile_fname", none}});
}

Flags::Flags() {
  define_ignored();
  for (Flag& flag : all_) {
    const char* const spelling = std::getenv(flag.name().c_str());
    if (spelling != nullptr && *spelling != 0) flag.parse(spelling);
  }
}

Flag* Flags::find(std::string_view name) {
  const auto found = std::ranges::find(all_, name, &Flag::name);
  return found == all_.end() ? nullptr : &*found;
}

Flags& flags() {
  static auto* const instance = new Flags;  // Never destroyed: threads may run past `main`.
  return *instance;
}

}  // namespace sampan

// Paddle's flags. Each has one definition, from which Python, the environment and the manual all take it.
// Any thread may read or set one at any time.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <variant>
#include <vector>

namespace sampan {

class Flag {
 public:
  using Value = std::variant<bool, int64_t, double, std::string>;

  // The values that a flag takes, beyond being of its default's type.
  struct Check {
    std::string description;  // "from 0 to 2"
    std::function<bool(const Value&)> accepts;
  };

  enum class Use : uint8_t {
    kEffective,
    kIgnored,   // It tunes something that only Paddle has.
    kReadOnly,  // Private in Paddle, and ignored too.
  };

  Flag(std::string_view name, Value fallback, std::string_view description, Use use, Check check);

  const std::string& name() const { return name_; }  // "FLAGS_benchmark"
  std::string_view type() const;                     // "bool", "int", "float" or "str"
  const Value& fallback() const { return fallback_; }
  std::string_view description() const { return description_; }
  Use use() const { return use_; }
  // "an int from 0 to 2"
  std::string valid_values() const;

  // Free of locks, so a run may ask.
  bool enabled() const { return bits_.load(std::memory_order_relaxed) != 0; }
  int64_t integer() const { return bits_.load(std::memory_order_relaxed); }
  double real() const;
  // Whether anything has set it, even to its default.
  bool is_set() const { return is_set_; }

  std::string string() const;
  Value value() const;

  // Converts between numbers where nothing is lost. Throws, and keeps the old value, on a bad one.
  Value checked(const Value& value) const;
  void set(const Value& value);
  // As an environment variable spells it.
  void parse(std::string_view spelling);

 private:
  void store(const Value& value);

  std::string name_;
  Value fallback_;
  std::string_view description_;
  Use use_;
  Check check_;
  std::atomic<int64_t> bits_ = 0;
  std::atomic<bool> is_set_ = false;
  mutable std::mutex string_mutex_;
  std::string string_;
};

class Flags {
  std::deque<Flag> all_;  // First, because the members below are made in it.

  Flag& define(std::string_view name, Flag::Value fallback, std::string_view description,
               Flag::Check check = {}, Flag::Use use = Flag::Use::kEffective);
  static Flag::Check between(int64_t lowest, int64_t highest);
  static Flag::Check fraction();
  void define_ignored();

 public:
  // Reads the `FLAGS_*` environment variables.
  Flags();

  Flag& benchmark = define("benchmark", false, "Each run writes the time of each step to standard error.");
  Flag& call_stack_level = define(
      "call_stack_level", int64_t{1},
      "From 1, an error ends with the Python stack that the program records for the operator, if it was read "
      "with those. At 2, it ends with the C++ stack too.",
      between(0, 2));
  Flag& check_nan_inf = define(
      "check_nan_inf", false,
      "A run stops at the first step that gives a NaN or an infinity, and names its operator. A model that "
      "is loaded with this on does not fuse operators, so the name is exact.");
  Flag& cpu_deterministic = define(
      "cpu_deterministic", false,
      "A model that is loaded with this on gives the same bits for any number of threads, of which it uses "
      "at most 16. Without it, the bits are the same for the same number.");
  Flag& fraction_of_cpu_memory_to_use =
      define("fraction_of_cpu_memory_to_use", 1.0,
             "The share of the machine's memory that all tensors, weights and arenas may take. Past it, an "
             "allocation raises MemoryError.",
             fraction());
  Flag& init_allocated_mem = define("init_allocated_mem", false,
                                    "New memory, and the arena before each run, are filled with NaNs, to "
                                    "expose reads of what nothing wrote.");
  Flag& paddle_num_threads = define(
      "paddle_num_threads", int64_t{1},
      "Once set, the threads of a model that is loaded without a number of its own. Until then, and at 0, "
      "those are the CPUs available.",
      between(0, INT32_MAX));
  Flag& print_sub_graph_dir =
      define("print_sub_graph_dir", std::string(),
             "A file to which `graph_num` writes the nodes of each part, when a graph has several.");
  Flag& use_system_allocator = define(
      "use_system_allocator", false, "No memory is kept from one run for the next, which costs page faults.");

  const std::deque<Flag>& all() const { return all_; }
  // By its whole name. Null when there is none.
  Flag* find(std::string_view name);
};

// Throws if an environment variable gives a flag a bad value.
Flags& flags();

}  // namespace sampan

// Facts about the processor, and its floating-point mode.
#pragma once

#include <cstdint>

namespace sampan {

// The CPUs that this process may keep busy: the least of its affinity mask and its cgroups' quotas.
int available_cpus();
// The threads for a model that asks for `requested`, where 0 leaves it to FLAGS_paddle_num_threads.
int threads_for(int requested);

// Of one core, in bytes.
int64_t l2_cache_size();

// Treats denormal numbers as zero on this thread while it lives, as Paddle's predictor does: some cores
// take a hundred times as long over them.
class FlushDenormals {
 public:
  FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals();

 private:
  unsigned saved_mode_ = 0;
};

// The pause inside a spin loop.
inline void cpu_relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace sampan

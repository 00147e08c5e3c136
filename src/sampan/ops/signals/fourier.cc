// Stockham's algorithm takes one prime factor of the length at a time, and needs no reordering. A length with
// a large factor becomes, by Bluestein's identity, a convolution of a power of two.
#include "sampan/ops/signals/fourier.h"

#include <algorithm>
#include <array>
#include <bit>
#include <complex>
#include <numbers>
#include <optional>

#include "sampan/base/integers.h"
#include "sampan/base/thread_pool.h"

namespace sampan {
namespace {

using Complex = std::complex<double>;
using Signal = std::vector<Complex>;

// Beyond this, a factor's own n² steps cost more than the convolution.
constexpr int64_t kLargestFactor = 31;

// The standard product checks for infinities, in a library call.
Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

// exp(-2πi · part / whole)
Complex root_of_unity(int64_t part, int64_t whole) {
  return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(part) / static_cast<double>(whole));
}

// Empty if one is too large.
std::optional<Ints> small_factors(int64_t length) {
  Ints factors;
  for (int64_t factor = 2; factor <= kLargestFactor; ++factor) {
    for (; length % factor == 0; length /= factor) factors.push_back(factor);
  }
  return length == 1 ? std::optional(factors) : std::nullopt;
}

// The forward transform of one length.
class Transform {
 public:
  explicit Transform(int64_t length) : length_(length) {
    const int64_t size = small_factors(length) ? length : std::bit_ceil<uint64_t>(2 * length - 1);
    factors_ = *small_factors(size);
    for (int64_t k = 0; k < size; ++k) roots_.push_back(root_of_unity(k, size));
    if (size == length) return;

    filter_.resize(size);
    for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k++ + 1) % (2 * length)) {
      chirp_.push_back(root_of_unity(square, 2 * length));
      filter_[k] = filter_[(size - k) % size] = std::conj(chirp_[k]) / static_cast<double>(size);
    }
    Signal spare(size);
    by_factors(filter_, spare);
  }

  // That of both arguments of `apply`.
  size_t buffer_size() const { return roots_.size(); }

  // In place, on the first `length` elements of `x`.
  void apply(Signal& x, Signal& spare) const {
    if (chirp_.empty()) return by_factors(x, spare);
    std::fill(x.begin() + length_, x.end(), 0);
    std::ranges::transform(chirp_, x, x.begin(), times);
    by_factors(x, spare);
    // The inverse transform is the forward one between two conjugations.
    std::ranges::transform(filter_, x, x.begin(),
                           [](Complex a, Complex b) { return std::conj(times(a, b)); });
    by_factors(x, spare);
    std::ranges::transform(chirp_, x, x.begin(), [](Complex a, Complex b) { return times(a, std::conj(b)); });
  }

 private:
  void by_factors(Signal& x, Signal& spare) const {
    int64_t stride = 1;
    for (const int64_t factor : factors_) {
      split(factor, stride, x.data(), spare.data());
      x.swap(spare);
      stride *= factor;
    }
  }

  // Turns each of `stride` interleaved transforms into `factor` shorter ones.
  void split(int64_t factor, int64_t stride, const Complex* from, Complex* to) const {
    const int64_t part = std::ssize(roots_) / factor;
    for (int64_t first = 0; first < part; first += stride) {
      const Complex* const in = from + first;
      Complex* const out = to + first * factor;
      if (factor == 2) {
        for (int64_t i = 0; i < stride; ++i) {
          out[i] = in[i] + in[part + i];
          out[stride + i] = times(in[i] - in[part + i], roots_[first]);
        }
        continue;
      }
      for (int64_t k = 0; k < factor; ++k) {
        for (int64_t i = 0; i < stride; ++i) {
          Complex sum = in[i];
          for (int64_t j = 1, turn = k; j < factor; ++j, turn += turn + k < factor ? k : k - factor)
            sum += times(in[j * part + i], roots_[turn * part]);
          out[k * stride + i] = times(sum, roots_[k * first]);
        }
      }
    }
  }

  int64_t length_;
  Ints factors_;
  Signal roots_;
  Signal chirp_;   // Empty unless the length has a large factor.
  Signal filter_;  // The transform of the chirp's conjugate.
};

template <class Real>
void transform_rows(const Transform& transform, const Tensor& signals, bool forward, Range rows,
                    const Tensor& spectra) {
  const int64_t length = signals.shape().back();
  const auto oriented = [forward](Complex z) { return forward ? z : std::conj(z); };
  Signal x(transform.buffer_size());
  Signal spare(x.size());
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const auto* const input = signals.as<std::complex<Real>>() + row * length;
    std::transform(input, input + length, x.begin(), oriented);
    transform.apply(x, spare);
    std::transform(x.begin(), x.begin() + length, spectra.as<std::complex<Real>>() + row * length,
                   [&](Complex z) { return std::complex<Real>(oriented(z)); });
  }
}

}  // namespace

Tensor fourier_transform(const Tensor& signals, bool forward, int threads) {
  Tensor spectra(signals.dtype(), signals.shape());
  if (signals.count() == 0) return spectra;
  const Transform transform(signals.shape().back());
  const int64_t rows = signals.count() / signals.shape().back();
  const int64_t parts = std::min<int64_t>(threads, rows);
  const auto run = signals.dtype() == DType::kComplex64 ? transform_rows<float> : transform_rows<double>;
  parallel_for(parts, threads, [&](int64_t part, int /*worker*/) {
    run(transform, signals, forward, {rows * part / parts, rows * (part + 1) / parts}, spectra);
  });
  return spectra;
}

}  // namespace sampan

// Between an image and the patches that a window covers in it.
#pragma once

#include "sampan/primitives/image.h"

namespace sampan {

inline int64_t taps_of(const Window& window) { return window[0].size * window[1].size; }

// Gives each position of the window the pixels under its taps, row by row, as channels: [batch, height,
// width, taps · channels]. Padding is zero.
struct Unfold {
  static constexpr std::string_view kName = "unfold";
  Window window;

  Type type(Graph& graph, Operands operands) const;
  Value gradient(const Backward& backward, int operand) const;
  std::string describe() const { return to_string(window); }
  bool operator==(const Unfold&) const = default;
};

// The gradient of Unfold: each pixel is the sum of the taps that lie on it.
struct Fold {
  static constexpr std::string_view kName = "fold";
  Window window;
  std::array<Dim, 2> image_size;

  Type type(Graph& graph, Operands operands) const;
  Value gradient(const Backward& backward, int operand) const;
  std::string describe() const { return to_string(window); }
  bool operator==(const Fold&) const = default;
};

// These emit nothing where each patch is its own pixel.
Value unfold(Value image, const Window& window);
Value fold(Value patches, const Window& window, const std::array<Dim, 2>& image_size);

// Takes the last axis as [outer, inner, rest], and reorders it as [inner, outer, rest].
Value swap_channel_blocks(Value x, const Dim& outer, const Dim& inner);

}  // namespace sampan

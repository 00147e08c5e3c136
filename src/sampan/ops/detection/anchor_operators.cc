// Anchors, also called priors: the same few boxes around each cell of a feature map. Their x coordinates
// depend on the column alone and their y coordinates on the row, so only one last sum has the whole size.
#include "sampan/ops/detection/arguments.h"
#include "sampan/primitives/indexing.h"

namespace sampan::detection {
namespace {

// Far more than any detector has, so that a wrong attribute cannot ask for billions.
constexpr int64_t kMostAnchors = 1 << 16;

enum Axis : uint8_t { kX, kY };
using Sides = std::array<float, 2>;  // By Axis.

// The anchors of a cell, at each place along one axis of the feature map. Values broadcast to
// [places, anchors, 2], for the low and the high edge.
class Line {
 public:
  Line(const Lowering& op, Axis axis)
      : op_(op),
        axis_(axis),
        dtype_(op.in("Input").dtype() == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32) {}

  Axis axis() const { return axis_; }
  Value size_of(std::string_view slot, Axis axis) const {
    return value_of(op_.graph(), extent(slot, axis), dtype_);
  }
  Value places() const {
    const Dim count = extent("Input", axis_);
    return reshape(iota(op_.graph(), count, dtype_), {count, 1, 1});
  }
  Value number(double value) const { return constant(op_.graph(), dtype_, {}, std::array{value}); }
  Value by_edge(double low, double high) const {
    return constant(op_.graph(), dtype_, {2}, std::array{low, high});
  }
  Value by_anchor(const std::vector<double>& values) const {
    return constant(op_.graph(), dtype_, {std::ssize(values), 1}, values);
  }
  Value edges_around(Value centres, const std::vector<Sides>& anchors) const {
    std::vector<double> reaches;
    for (const Sides& sides : anchors)
      reaches.insert(reaches.end(), {-sides.at(axis_) / 2, sides.at(axis_) / 2});
    return centres + constant(op_.graph(), dtype_, {std::ssize(anchors), 2}, reaches);
  }

  // For the operators that have an Image. A step is in its pixels.
  Value step(Axis axis) const {
    if (op_.real("step_w") == 0 || op_.real("step_h") == 0)
      return size_of("Image", axis) / size_of("Input", axis);
    return number(single(op_, axis == kX ? "step_w" : "step_h"));
  }
  Value centres() const { return (places() + single(op_, "offset")) * step(axis_); }
  Value normalized(Value edges) const {
    const Value fractions = edges / size_of("Image", axis_);
    return op_.flag("clip") ? clamp(fractions, 0, 1) : fractions;
  }

 private:
  Dim extent(std::string_view slot, Axis axis) const {
    require_rank(op_.in(slot), 4, slot);
    return op_.in(slot).size(3 - axis);
  }

  const Lowering& op_;
  Axis axis_;
  DType dtype_;
};

// [H, W, anchors, 4]
Value grid_of(const Lowering& op, const std::function<Value(const Line&)>& edges_along) {
  const auto corners_along = [&](Axis axis) {
    const Value edges = edges_along(Line(op, axis));
    const Dim& places = edges.size(0);
    const Dim& anchors = edges.size(1);
    const Value corners =
        emit(Pad{{0, 0, 0, int{axis}}, {places, anchors, 2, 2}}, {reshape(edges, {places, anchors, 2, 1})});
    return reshape(corners, {axis == kY ? places : 1, axis == kX ? places : 1, anchors, kBoxSize});
  };
  return corners_along(kX) + corners_along(kY);
}

void output_with_variances(const Lowering& op, std::string_view slot, Value boxes) {
  const std::vector<double> variances = op.reals("variances");
  if (variances.size() != kBoxSize) invalid("'variances' must be 4 numbers, but it has {}", variances.size());
  output(op, slot, boxes);
  output(op, "Variances",
         broadcast_to(constant(op.graph(), boxes.dtype(), {kBoxSize}, variances), boxes.shape()));
}

std::vector<float> positives(const Lowering& op, std::string_view name) {
  const std::vector<double> values = op.reals(name);
  if (!std::ranges::all_of(values, [](double value) { return value > 0; }))
    invalid("'{}' must be positive, but it is {}", name, join(values));
  return {values.begin(), values.end()};
}

void check_anchor_count(double count) {
  if (count < 1 || count > kMostAnchors)
    invalid("a cell must have from 1 to {} anchors, but it would have {}", kMostAnchors, count);
}

Sides with_ratio(float size, float ratio) { return {size * std::sqrt(ratio), size / std::sqrt(ratio)}; }

// 1 first, and none twice.
std::vector<float> prior_ratios(const Lowering& op) {
  constexpr float kSame = 1e-6F;
  std::vector<float> ratios{1};
  for (const float ratio : positives(op, "aspect_ratios")) {
    if (std::ranges::any_of(ratios, [&](float known) { return std::abs(ratio - known) < kSame; })) continue;
    ratios.push_back(ratio);
    if (op.flag("flip")) ratios.push_back(1 / ratio);
    check_anchor_count(ratios.size());
  }
  return ratios;
}

void lower_prior_box(Lowering& op) {
  const std::vector<float> ratios = prior_ratios(op);
  const std::vector<float> smallest = positives(op, "min_sizes");
  const std::vector<float> largest = positives(op, "max_sizes");
  if (!largest.empty() && largest.size() != smallest.size())
    invalid("there are {} 'max_sizes' for {} 'min_sizes'", largest.size(), smallest.size());
  check_anchor_count(smallest.size() * ratios.size());
  std::vector<Sides> anchors;
  for (size_t i = 0; i < smallest.size(); ++i) {
    for (const float ratio : ratios) anchors.push_back(with_ratio(smallest[i], ratio));
    if (largest.empty()) continue;
    const int64_t following = op.flag("min_max_aspect_ratios_order") ? std::ssize(ratios) - 1 : 0;
    anchors.insert(anchors.end() - following, with_ratio(std::sqrt(smallest[i] * largest[i]), 1));
  }
  output_with_variances(op, "Boxes", grid_of(op, [&](const Line& line) {
                          return line.normalized(line.edges_around(line.centres(), anchors));
                        }));
}

// Each size and ratio is repeated on a small grid of its own within the cell, at whole pixels.
void lower_density_prior_box(Lowering& op) {
  const std::vector<float> sizes = positives(op, "fixed_sizes");
  const std::vector<float> ratios = positives(op, "fixed_ratios");
  const std::vector<float> densities = positives(op, "densities");
  if (densities.size() != sizes.size())
    invalid("there are {} 'densities' for {} 'fixed_sizes'", densities.size(), sizes.size());
  double count = 0;
  for (const double density : densities) count += density * density * ratios.size();
  check_anchor_count(count);

  std::vector<Sides> anchors;
  std::vector<double> density_of;
  std::array<std::vector<double>, 2> place_of;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const auto density = static_cast<int>(densities[i]);
    for (const float ratio : ratios) {
      for (int place = 0; place < density * density; ++place) {
        const auto [row, column] = std::div(place, density);
        anchors.push_back(with_ratio(sizes[i], ratio));
        density_of.push_back(density);
        place_of[kX].push_back(column);
        place_of[kY].push_back(row);
      }
    }
  }
  const Value boxes = grid_of(op, [&](const Line& line) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    const Value cell = floor((line.step(kX) + line.step(kY)) * 0.5);
    // The half keeps a whole quotient from being rounded to just below itself.
    const Value shift = floor((cell + 0.5) / line.by_anchor(density_of));
    const Value centres =
        line.centres() - cell * 0.5 + shift * (line.by_anchor(place_of.at(line.axis())) + 0.5);
    return clamp(line.normalized(line.edges_around(centres, anchors)), line.by_edge(0, -kInfinity),
                 line.by_edge(kInfinity, 1));
  });
  const Dim rows = product(std::span(boxes.shape()).first(3));
  output_with_variances(op, "Boxes", op.flag("flatten_to_2d") ? reshape(boxes, {rows, kBoxSize}) : boxes);
}

// In pixels, and with the rounding of the first Faster R-CNN.
void lower_anchor_generator(Lowering& op) {
  const std::vector<float> sizes = positives(op, "anchor_sizes");
  const std::vector<float> ratios = positives(op, "aspect_ratios");
  const std::vector<float> stride = positives(op, "stride");
  if (stride.size() != 2) invalid("'stride' must be 2 numbers, but it has {}", stride.size());
  check_anchor_count(sizes.size() * ratios.size());
  std::vector<Sides> anchors;
  for (const float ratio : ratios) {
    const float width = std::round(std::sqrt(stride[kX] * stride[kY] / ratio));
    const float height = std::round(width * ratio);
    for (const float size : sizes)
      anchors.push_back({size / stride[kX] * width - 1, size / stride[kY] * height - 1});
  }
  output_with_variances(op, "Anchors", grid_of(op, [&](const Line& line) {
                          const double step = stride[line.axis()];
                          return line.edges_around(line.places() * step + op.real("offset") * (step - 1),
                                                   anchors);
                        }));
}

OpSchema& define_priors(OpRegistry& ops, std::string_view type) {
  return ops.define(type)
      .in("Input")
      .in("Image")
      .out("Boxes")
      .out("Variances")
      .required("variances", AttrType::kFloats)
      .attr("clip", true)
      .attr("step_w", 0.0F)
      .attr("step_h", 0.0F)
      .attr("offset", 0.5F);
}

}  // namespace

void define_anchor_operators(OpRegistry& ops) {
  define_priors(ops, "prior_box")
      .required("min_sizes", AttrType::kFloats)
      .attr("max_sizes", std::vector<double>())
      .attr("aspect_ratios", std::vector<double>())
      .attr("flip", true)
      .attr("min_max_aspect_ratios_order", false)
      .pir("prior_box")
      .lower(lower_prior_box);

  define_priors(ops, "density_prior_box")
      .attr("fixed_sizes", std::vector<double>())
      .attr("fixed_ratios", std::vector<double>())
      .attr("densities", Ints())
      .attr("flatten_to_2d", false)
      .lower(lower_density_prior_box);

  ops.define("anchor_generator")
      .in("Input")
      .out("Anchors")
      .out("Variances")
      .required("anchor_sizes", AttrType::kFloats)
      .required("aspect_ratios", AttrType::kFloats)
      .required("variances", AttrType::kFloats)
      .attr("stride", std::vector<double>{16, 16})
      .attr("offset", 0.5F)
      .pir("anchor_generator")
      .lower(lower_anchor_generator);
}

}  // namespace sampan::detection

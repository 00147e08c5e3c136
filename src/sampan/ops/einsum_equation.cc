#include "sampan/ops/einsum_equation.h"

#include <map>
#include <optional>
#include <utility>

#include "sampan/base/error.h"

namespace sampan::numerics {
namespace {

constexpr std::string_view kEllipsis = "...";
constexpr std::string_view kArrow = "->";

// An ellipsis stands for `hidden` axes.
Labels parse_labels(std::string_view subscripts, int hidden) {
  Labels labels;
  for (bool seen_ellipsis = false; !subscripts.empty();) {
    const char letter = subscripts.front();
    if (subscripts.starts_with(kEllipsis) && !std::exchange(seen_ellipsis, true)) {
      for (int label = -hidden; label < 0; ++label) labels.push_back(label);
      subscripts.remove_prefix(kEllipsis.size());
    } else if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z')) {
      labels.push_back(letter);
      subscripts.remove_prefix(1);
    } else {
      invalid("the equation must have letters and at most one ellipsis for each tensor, but it has '{}'",
              subscripts);
    }
  }
  return labels;
}

Labels input_labels(std::string_view subscripts, int64_t rank) {
  const int64_t hidden = std::max<int64_t>(rank - std::ssize(parse_labels(subscripts, 0)), 0);
  Labels labels = parse_labels(subscripts, static_cast<int>(hidden));
  if (std::ssize(labels) != rank) invalid("'{}' does not label a tensor of rank {}", subscripts, rank);
  return labels;
}

// Without an arrow, the result has the ellipsis and then the letters that come once, in their order.
Labels result_labels(std::optional<std::string_view> subscripts, Labels given) {
  std::ranges::sort(given);
  const int hidden = given.empty() ? 0 : std::max(-given.front(), 0);
  if (!subscripts) {
    return joined(parse_labels(kEllipsis, hidden), those(given, [&](int label) {
                    return label > 0 && std::ranges::count(given, label) == 1;
                  }));
  }
  Labels labels = parse_labels(*subscripts, hidden);
  for (const int label : labels) {
    if (!has(given, label) || std::ranges::count(labels, label) > 1)
      invalid("the result's label '{}' must come once there, and also label an input",
              static_cast<char>(label));
  }
  return labels;
}

}  // namespace

Equation parse_equation(std::string subscripts, const Ints& ranks) {
  std::erase(subscripts, ' ');
  const std::string_view whole = subscripts;
  const size_t arrow = whole.find(kArrow);
  std::string_view rest = whole.substr(0, arrow);
  if (const int64_t count = std::ranges::count(rest, ',') + 1; count != std::ssize(ranks))
    invalid("the equation '{}' has {} inputs, but there are {}", whole, count, ranks.size());

  Equation equation;
  Labels given;
  for (const int64_t rank : ranks) {
    const std::string_view input = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(input.size() + 1, rest.size()));
    given = joined(std::move(given), equation.inputs.emplace_back(input_labels(input, rank)));
  }
  equation.result = result_labels(
      arrow == std::string_view::npos ? std::nullopt : std::optional(whole.substr(arrow + kArrow.size())),
      std::move(given));
  return equation;
}

std::string spelled_out(const Equation& equation) {
  std::map<int, char> letters;
  const auto spell = [&](const Labels& labels) {
    std::string word;
    for (const int label : labels) word += letters.try_emplace(label, 'a' + letters.size()).first->second;
    return word;
  };
  const std::string inputs = join(equation.inputs, ",", spell);
  if (letters.size() > 'z' - 'a' + 1)
    unimplemented("the equation has {} labels, and the alphabet fewer", letters.size());
  return text("{}{}{}", inputs, kArrow, spell(equation.result));
}

}  // namespace sampan::numerics

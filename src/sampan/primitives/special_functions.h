// The scalar functions that the C++ library lacks, good to a few units in the last place of a double.
#pragma once

namespace sampan {

double erf_inverse(double y);
// The logarithm of |Γ(x)|. Unlike std::lgamma, it writes no global.
double log_gamma(double x);
double digamma(double x);

}  // namespace sampan

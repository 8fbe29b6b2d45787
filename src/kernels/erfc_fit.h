// (1 + 2x) exp(x^2) erfc(x) is nearly flat in t = (x - pivot) / (x + pivot), from 0 up to where
// erfc(x) underflows. These are its minimax polynomials, from the constant term up.
#pragma once

#include <array>

namespace plait::kernels {

template <class T>
struct ErfcFit;

template <>
struct ErfcFit<float> {
  static constexpr double pivot = 2;
  static constexpr double underflow = 10.3;
  static constexpr std::array terms = {1.27697839,     -0.0927639169,   -0.166031297,  0.164053647,
                                       -0.0542057217,  -0.00804796596,  0.00863949147, 0.0012824425,
                                       -0.00125137481, -0.000373059068, 2.16677893e-05};
  static constexpr double term(int power) { return terms[power]; }
};

template <>
struct ErfcFit<double> {
  static constexpr double pivot = 4;
  static constexpr double underflow = 27.3;
  static constexpr std::array terms = {
      1.2329951186255526,      -0.13962111684056286,    0.015379652102621091,
      0.0680970542547336,      -0.10103906603637362,    0.09373283499690535,
      -0.0663303658110103,     0.03716751556105671,     -0.016197734065502876,
      0.005031969765051122,    -0.0007577732963739462,  -0.00019925553476007838,
      0.0001506220523230599,   -2.4403160497192634e-05, -1.1224293594679385e-05,
      5.718067004785881e-06,   3.006053020270926e-07,   -8.356886054802244e-07,
      6.326381936013845e-08,   1.1597564919712835e-07,  -7.796210935750394e-09,
      -1.3952812123042382e-08, -1.907388627007971e-09};
  static constexpr double term(int power) { return terms[power]; }
};

}  // namespace plait::kernels

// The matrix product that the BLAS libraries are asked for. Matrices are stored by column.
#pragma once

#include "smoke/runner/values.h"

namespace cudashim::smoke {

struct Product {
  // All different, so that swapped arguments cannot give the right result.
  static constexpr int m = 48, n = 32, k = 40;
  static constexpr float alpha = 2, beta = 0;

  Product() {
    for (int column = 0; column < n; ++column)
      for (int row = 0; row < m; ++row)
        for (int at = 0; at < k; ++at)
          c[column * m + row] += alpha * a[at * m + row] * b[column * k + at];
  }

  Floats a = small_integers(m * k, 1);
  Floats b = small_integers(k * n, 2);
  Floats c = Floats(m * n);
};

} // namespace cudashim::smoke

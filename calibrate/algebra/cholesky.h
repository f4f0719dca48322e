#pragma once

#include "calibrate/algebra/matrix.h"

namespace npuc {

// Replaces the lower triangle of a symmetric matrix by L, where L L^T is the matrix. What lies
// above the diagonal is spoilt. False if the matrix is not positive definite.
bool Factor(MutableView a, int threads);

// b = L^-T b, where L is the lower triangle.
void BackSubstitute(View lower, MutableView b);

}  // namespace npuc

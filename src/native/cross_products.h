// X'WX on CPU cores, with no copy of the whole of X.
#pragma once

#include "likelihood/data.h"

namespace bayesgpu::native {

// Of the stored columns. Only the lower triangle is set.
Matrix cross_products(const Data& data, Workers& workers);

}  // namespace bayesgpu::native

// The search for a hierarchical posterior's coordinates, before any chain starts.
#pragma once

#include "init/search.h"
#include "multilevel/pooled.h"

namespace bayesgpu {

// Sets the `pooling`. The Gaussian's mode is among Pooled's points, and `modes` and the pilot among
// the posterior's. Throws as search_modes() does.
ModeSearch pooled_search(Posterior& posterior, const Rows& rows, const Guess& guess,
                         const SearchSettings& settings, Workers& workers, Pooling& pooling);

}  // namespace bayesgpu

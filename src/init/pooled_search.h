// The search for a hierarchical posterior's coordinates, before any chain starts.
#pragma once

#include "init/search.h"
#include "multilevel/pooled.h"

namespace bayesgpu {

// Sets the `pooling`. The survey's mode is among Pooled's points, and its peak and pilot among the
// posterior's. Throws as survey() does.
Survey pooled_survey(Posterior& posterior, const Guess& guess, const SurveySettings& settings,
                     Workers& workers, Pooling& pooling);

}  // namespace bayesgpu

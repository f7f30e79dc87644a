// The families that the native back end compiles. OpenCL reads each file by its name.

struct binomial_logit {
#include "binomial_logit.cl"
};

#define BAYESGPU_FAMILIES(ENTRY) ENTRY(binomial_logit)

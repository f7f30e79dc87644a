// How composite.cl puts a family together. This is C++ too; R/family-composition.R fills it in.

// The parameters, by slot.
#define SLOT_MU 0
#define SLOT_FIRST 1  // as in Row
#define SLOT_SECOND 2
#define SLOT_ZERO 3  // the odds of a zero, or with SLOT_ONE of a zero or a one
#define SLOT_ONE 4   // the odds that such a row is a one
#define SLOT_COUNT 5

// What the other rows are, beside those of SLOT_ZERO.
#define MIXTURE_NONE 0
#define MIXTURE_INFLATED 1  // counts, of which some are zeros too
#define MIXTURE_HURDLE 2    // counts, given that they are not zero
#define MIXTURE_SEPARATE 3  // numbers that are never zero

// Of SLOT_FIRST and SLOT_SECOND, if they have linear predictors. Those of the last two are log
// odds.
#define LINK_IDENTITY 0
#define LINK_LOG 1
#define LINK_LOG_LESS_ONE 2

// What a large change in mu's linear predictor is.
#define UNIT_ONE 0
#define UNIT_FIRST 1
#define UNIT_ITSELF 2

// Terms that no linear predictor enters are summed on the host, and the rest where the rows are.
#define PART_ROWS 1
#define PART_HOST 2

#define MAX_PREDICTORS 4
#define MAX_AUXILIARIES 3
#define MAX_FIELDS 6

// A place is -1 for what the model lacks.
typedef struct {  // NOLINT(modernize-use-using): this is C too
  int mixture;
  int unit;
  int parts;
  int base;  // the family's and the link's place in BAYESGPU_BASES

  // For each slot: its place among the linear predictors, or else among the auxiliary parameters;
  // its link; and its offset's place among the fields. mu's offset is the data's own.
  int predictor[SLOT_COUNT];
  int auxiliary[SLOT_COUNT];
  int link[SLOT_COUNT];
  int offset[SLOT_COUNT];

  // Places among the fields.
  int special;  // 1 for a zero, 2 for a one, or else 0
  int other;    // y if that was observed, or else the other end of the interval that holds it
  int lower;    // the outcome could only be above this, and at most `upper`
  int upper;
  int trials;

  int per_trial;  // 1 if the family's terms are those of one trial, and 0 if it takes the trials
} Composition;

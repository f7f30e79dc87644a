#include "from_r.h"

#include <algorithm>
#include <string>

#include "support/errors.h"

namespace bayesgpu {
namespace {

// From program_store() in R.
std::optional<opencl::ProgramStore> store_from_r(SEXP store) {
  if (Rf_isNull(store) != 0) return std::nullopt;
  using Binary = opencl::ProgramStore::Binary;
  const Rcpp::List list(store);
  const Rcpp::Function load = list["load"];
  const Rcpp::Function save = list["save"];
  return opencl::ProgramStore{[=](const std::string& key) {
                                const Rcpp::RawVector bytes = load(key);
                                return Binary(bytes.begin(), bytes.end());
                              },
                              [=](const std::string& key, const Binary& binary) {
                                save(key, Rcpp::RawVector(binary.begin(), binary.end()));
                              }};
}

template <class T>
std::optional<T> optional_from_r(SEXP value) {
  if (Rf_isNull(value) != 0) return std::nullopt;
  return Rcpp::as<T>(value);
}

std::vector<Prior> priors_from_r(const Rcpp::NumericMatrix& rows) {
  const Matrix table = matrix_from_r(rows);
  std::vector<Prior> priors(table.rows());
  for (size_t j = 0; j < priors.size(); ++j) {
    priors[j] = {static_cast<Distribution>(static_cast<int>(table(j, 0))), table(j, 1), table(j, 2),
                 table(j, 3), table.columns() > 4 && table(j, 4) != 0};
  }
  return priors;
}

// From core_composition() in R.
Composition composition_from_r(const Rcpp::List& list, const Family& family) {
  Composition c{};
  const auto number = [&](const char* name) { return Rcpp::as<int>(list[name]); };
  const auto by_slot = [&](const char* name, int* out) {
    std::copy_n(Rcpp::as<std::vector<int>>(list[name]).begin(), SLOT_COUNT, out);
  };
  c.mixture = number("mixture");
  c.unit = number("unit");
  c.parts = number("parts");
  c.base = base_number(family.function());
  by_slot("predictor", c.predictor);
  by_slot("auxiliary", c.auxiliary);
  by_slot("link", c.link);
  by_slot("offset", c.offset);
  c.special = number("special");
  c.other = number("other");
  c.lower = number("lower");
  c.upper = number("upper");
  c.trials = number("trials");
  c.per_trial = number("per_trial");
  return c;
}

Pool pool_from_r(const Rcpp::List& list) {
  const auto size = [&](const char* name) { return Rcpp::as<size_t>(list[name]); };
  Pool pool{size("first"),
            size("levels"),
            size("width"),
            size("first_hyper"),
            {},
            Rcpp::as<Vector>(list["scales"]),
            optional_from_r<size_t>(list["parent"]),
            Rcpp::as<std::vector<uint32_t>>(list["parent_levels"])};
  pool.parent_effects = Rcpp::as<std::vector<size_t>>(list["parent_effects"]);
  pool.basis = Rcpp::as<bool>(list["basis"]);
  if (Rf_isNull(list["structure"]) == 0)
    pool.structure = std::make_shared<Structure>(structure_from_r(list["structure"]));
  for (SEXP entry : Rcpp::as<Rcpp::List>(list["terms"])) {
    const Rcpp::List term(entry);
    pool.terms.push_back({Rcpp::as<size_t>(term["width"]), priors_from_r(term["priors"]),
                          Rcpp::as<bool>(term["joint"]), Rcpp::as<Vector>(term["centres"])});
  }
  return pool;
}

Hierarchy hierarchy_from_r(const Rcpp::List& list) {
  Hierarchy hierarchy;
  for (SEXP pool : Rcpp::as<Rcpp::List>(list["pools"]))
    hierarchy.pools.push_back(pool_from_r(pool));
  if (Rf_isNull(list["horseshoe"]) == 0) {
    const Rcpp::List prior = list["horseshoe"];
    const auto number = [&](const char* name) { return Rcpp::as<double>(prior[name]); };
    hierarchy.horseshoe = {Rcpp::as<size_t>(prior["first_hyper"]), number("global_scale"),
                           number("df"), number("slab_scale"), number("slab_df")};
  }
  for (SEXP entry : Rcpp::as<Rcpp::List>(list["bym2"])) {
    const Rcpp::List prior(entry);
    const std::vector<Prior> priors = priors_from_r(prior["priors"]);
    const auto first = Rcpp::as<size_t>(prior["pool"]);
    hierarchy.bym2.push_back({first, first + 1, priors.at(0), priors.at(1)});
  }
  hierarchy.effects = Rcpp::as<size_t>(list["effects"]);
  hierarchy.hypers = Rcpp::as<size_t>(list["hypers"]);
  hierarchy.dispersion = Rcpp::as<size_t>(list["dispersion"]);
  hierarchy.power = Rcpp::as<double>(list["power"]);
  return hierarchy;
}

}  // namespace

// Read-only access, since asking for a writable pointer can make R copy X.
const double* doubles_or_null(SEXP vector) {
  return Rf_isNull(vector) != 0 ? nullptr : REAL_RO(vector);
}

RData::RData(const Rcpp::List& list) {
  const Rcpp::List family = list["family"];
  data_.family = {Rcpp::as<std::string>(family["name"]), Rcpp::as<std::string>(family["link"]),
                  Rcpp::as<size_t>(family["predictors"]), Rcpp::as<size_t>(family["auxiliaries"]),
                  Rcpp::as<bool>(family["ordinal"])};
  if (family.containsElementNamed("composition"))
    data_.family.composition = composition_from_r(family["composition"], data_.family);
  if (list.containsElementNamed("owners")) data_.owners = INTEGER_RO(list["owners"]);
  if (list.containsElementNamed("baseline")) data_.baseline = Rcpp::as<size_t>(list["baseline"]);
  data_.intercept = Rcpp::as<bool>(list["intercept"]);
  data_.response = doubles_or_null(list["response"]);
  for (SEXP field : Rcpp::as<Rcpp::List>(list["fields"]))
    data_.response_fields.push_back(REAL_RO(field));
  data_.weights = doubles_or_null(list["weights"]);
  data_.offset = doubles_or_null(list["offset"]);
  const auto user_rows = static_cast<size_t>(Rf_xlength(list["response"]));
  data_.rows = user_rows;
  if (Rf_isNull(list["kept"]) == 0) {
    const double* kept = REAL_RO(list["kept"]);
    data_.rows = static_cast<size_t>(Rf_xlength(list["kept"]));
    for (size_t i = 0; i < data_.rows; ++i) row_map_.push_back(static_cast<size_t>(kept[i]) - 1);
    data_.row_map = row_map_.data();
  }

  const auto centre = Rcpp::as<Vector>(list["centre"]);
  const auto scale = Rcpp::as<Vector>(list["scale"]);
  std::vector<const double*> columns;
  for (SEXP block : Rcpp::as<Rcpp::List>(list["blocks"])) {
    for (size_t start = 0; start < static_cast<size_t>(Rf_xlength(block)); start += user_rows) {
      columns.push_back(REAL_RO(block) + start);
    }
  }
  if (Rf_isNull(list["sparse"]) == 0) {
    const Rcpp::List rows = list["sparse"];
    data_.sparse = SparseRows{INTEGER_RO(rows["starts"]), INTEGER_RO(rows["predictors"]),
                              REAL_RO(rows["values"]), Rcpp::as<size_t>(rows["first"])};
    columns.resize(columns.size() + centre.size() - data_.sparse->first);
  }
  if (user_rows == 0) columns.resize(centre.size());
  // A model matrix has its intercept in front, and is not copied to be rid of it.
  const size_t skipped = columns.size() - centre.size();
  for (size_t j = 0; j < centre.size(); ++j) {
    data_.predictors.push_back({columns[skipped + j], centre[j], scale[j]});
  }
}

Structure structure_from_r(const Rcpp::List& list) {
  using Places = std::vector<uint32_t>;
  Structure structure{{Rcpp::as<Places>(list["rows"]), Rcpp::as<Places>(list["columns"]),
                       Rcpp::as<Vector>(list["values"])}};
  for (SEXP members : Rcpp::as<Rcpp::List>(list["zero_sums"]))
    structure.zero_sums.push_back(Rcpp::as<Places>(members));
  return structure;
}

Matrix matrix_from_r(const Rcpp::NumericMatrix& matrix) {
  Matrix result(static_cast<size_t>(matrix.nrow()), static_cast<size_t>(matrix.ncol()));
  std::copy(matrix.begin(), matrix.end(), result.column(0));
  return result;
}

FitSettings settings_from_r(const Rcpp::List& list) {
  FitSettings settings;
  settings.algorithm = Rcpp::as<std::string>(list["algorithm"]);
  settings.always_subsample = Rcpp::as<bool>(list["always_subsample"]);
  settings.chains = Rcpp::as<uint32_t>(list["chains"]);
  settings.iter_sampling = Rcpp::as<uint32_t>(list["iter_sampling"]);
  settings.iter_warmup = optional_from_r<uint32_t>(list["iter_warmup"]);
  settings.thin = Rcpp::as<uint32_t>(list["thin"]);
  const auto level_share = Rcpp::as<std::vector<uint32_t>>(list["level_share"]);
  settings.levels_kept = level_share.at(0);
  settings.levels_of = level_share.at(1);
  settings.seed = Rcpp::as<uint32_t>(list["key"]);
  settings.mode_jumps = Rcpp::as<bool>(list["mode_jumps"]);
  settings.adapt_delta = Rcpp::as<double>(list["adapt_delta"]);
  settings.max_depth = Rcpp::as<int>(list["max_treedepth"]);
  settings.save_every = Rcpp::as<double>(list["checkpoint_every"]);
  const Rcpp::List init = list["init"];
  settings.init = matrix_from_r(init["values"]);
  settings.init_radius = optional_from_r<double>(init["radius"]);
  return settings;
}

Model model_from_r(const Rcpp::List& list, const Data& data) {
  Model model;
  model.shape = data.model_shape();
  model.intercept = Rcpp::as<bool>(list["intercept"]);
  model.linear = Rcpp::as<bool>(list["linear"]);
  model.ordinal = data.family.ordinal;
  model.centre = Rcpp::as<Vector>(list["centre"]);
  model.scale = Rcpp::as<Vector>(list["scale"]);
  model.prior_at = Rcpp::as<Vector>(list["prior_at"]);
  model.dense_curvature = Rcpp::as<bool>(list["dense_curvature"]);
  model.priors = priors_from_r(list["priors"]);
  model.knees = Rcpp::as<Vector>(list["knees"]);
  for (SEXP entry : Rcpp::as<Rcpp::List>(list["others"])) {
    const Rcpp::List other(entry);
    model.others.push_back({Rcpp::as<size_t>(other["first"]), Rcpp::as<size_t>(other["count"]),
                            Rcpp::as<bool>(other["intercept"])});
  }
  if (Rf_isNull(list["hierarchy"]) == 0) model.hierarchy = hierarchy_from_r(list["hierarchy"]);
  return model;
}

std::optional<opencl::Target> target_from_r(SEXP target) {
  if (Rf_isNull(target) != 0) return std::nullopt;
  const Rcpp::List list(target);
  const auto ids = Rcpp::as<std::vector<size_t>>(list["opencl_ids"]);
  const auto is_wanted = [&](const opencl::DeviceInfo& device) {
    return device.platform == ids[0] && device.index == ids[1];
  };
  // Asking the drivers takes a millisecond, and what they say of a device does not change.
  static opencl::DeviceList found;
  if (std::none_of(found.devices.begin(), found.devices.end(), is_wanted))
    found = opencl::list_devices();
  for (opencl::DeviceInfo device : found.devices) {
    if (!is_wanted(device)) continue;
    device.memory = Rcpp::as<size_t>(list["memory"]);
    return opencl::Target{device, Rcpp::as<bool>(list["single"]),
                          Rcpp::as<std::string>(list["kernel_folder"]),
                          store_from_r(list["store"])};
  }
  std::string why = "the driver no longer lists the device";
  for (const std::string& problem : found.problems) why.append("; ").append(problem);
  throw DriverError(why);
}

Split split_from_r(const Rcpp::List& targets) {
  Split split;
  for (SEXP target : targets) {
    split.push_back({target_from_r(target).value(), Rcpp::as<size_t>(Rcpp::List(target)["rows"])});
  }
  return split;
}

bool Throttle::due() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_) return false;
  next_ = now + std::chrono::milliseconds(100);
  return true;
}

std::function<void()> interrupt_poll(SEXP pace) {
  return [pace, throttle = Throttle()]() mutable {
    if (!throttle.due()) return;
    Rcpp::checkUserInterrupt();
    if (Rf_isNull(pace) != 0) return;
    const Rcpp::Function call(pace);
    call();
  };
}

}  // namespace bayesgpu

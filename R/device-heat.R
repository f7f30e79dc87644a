# Pauses that keep a device cool. They change no result.

hot_celsius <- 85
slowdown_margin <- 5

# A pause ends this far below the limit or, at or below it, once the card has
# stopped cooling. A card that stays above it is given up.
cooling_margin <- 5
settled_seconds <- 10
hopeless_seconds <- 120

rest <- function(seconds) Sys.sleep(seconds)

check_heat_limits <- function(arguments) {
  celsius <- arguments$max_temperature
  plausible <- is_between(celsius, 20, 120) || identical(celsius, Inf)
  if (!plausible && !is.null(celsius)) {
    allowed <- "NULL, Inf, or degrees Celsius from 20 to 120"
    abort_argument("max_temperature", allowed, celsius)
  }
  load <- arguments$max_load %||% 1
  if (!is_between(load, 0.01, 1)) {
    abort_argument("max_load", "a share of the time, from 0.01 to 1", load)
  }
  list(max_temperature = celsius, max_load = load)
}

# What the pauses of one call add up to, over all the devices that it tries.
new_heat_log <- function() {
  list2env(list(peak = NA_real_, paused = 0, said = FALSE))
}

# Calls `work(pace)`, which must call `pace()`, unless that is NULL, several
# times a second. `limits` is from check_heat_limits().
with_pauses <- function(place, limits, log, work) {
  new_pacer(place, limits, log)(work)
}

# The same for work that comes in many pieces, as a function of `work`.
new_pacer <- function(place, limits, log) {
  cards <- if (!identical(limits$max_temperature, Inf)) {
    which(place$devices$type != "cpu")
  }
  if (length(cards) == 0 && limits$max_load == 1) {
    return(\(work) work(NULL))
  }
  # Sensors are looked for only once the devices have proved usable.
  delayedAssign("guards", {
    lapply(cards, \(i) heat_guard(place$devices[i, ], limits$max_temperature))
  })
  resumed <- NULL
  next_reading <- -Inf
  rest_in_proportion <- function() {
    # A machine that slept, or whose clock was set, has not worked so long.
    worked <- min(max(clock() - resumed, 0), 10)
    pause(log, worked * (1 / limits$max_load - 1))
  }
  pace <- function() {
    rest_in_proportion()
    if (clock() >= next_reading) {
      lapply(Filter(length, guards), wait_while_hot, log)
      next_reading <<- clock() + 1
    }
    resumed <<- clock()
  }
  function(work) {
    resumed <<- clock()
    result <- work(pace)
    rest_in_proportion()
    result
  }
}

pause <- function(log, seconds) {
  if (seconds > 0) {
    rest(seconds)
    log$paused <- log$paused + seconds
  }
}

# The device's `name`, its `limit` and how to `read` it; or NULL with no sensor.
heat_guard <- function(device, limit) {
  sensor <- find_sensor(device$pci)
  if (is.null(sensor)) {
    if (!is.null(limit)) {
      warn(
        "heat",
        "`max_temperature` has no effect: no sensor of {name} can be read.",
        "`max_load = 0.5` rests it half the time.",
        name = device$name
      )
    }
    return(NULL)
  }
  own <- sensor$slowdown - slowdown_margin
  list(
    name = device$name,
    limit = limit %||% if (isTRUE(own > 50 && own < 125)) own else hot_celsius,
    read = sensor$read
  )
}

wait_while_hot <- function(guard, log) {
  celsius <- guard$read()
  log$peak <- pmax(log$peak, celsius, na.rm = TRUE)
  if (!isTRUE(celsius > guard$limit)) {
    return()
  }
  if (!log$said) {
    log$said <- TRUE
    inform(
      "heat",
      "{name} is at {celsius} degrees C, so the work pauses whenever it is above
       {limit}. The results do not change.",
      name = guard$name,
      celsius = celsius,
      limit = guard$limit
    )
  }
  lowest <- celsius
  steady <- 0
  # A sensor that falls silent ends the pause.
  while (
    isTRUE(celsius > guard$limit - cooling_margin * (steady < settled_seconds))
  ) {
    if (steady >= hopeless_seconds) {
      give_up(guard, celsius)
    }
    pause(log, 1)
    celsius <- guard$read()
    log$peak <- pmax(log$peak, celsius, na.rm = TRUE)
    steady <- if (isTRUE(celsius < lowest)) 0 else steady + 1
    lowest <- min(lowest, celsius)
  }
}

give_up <- function(guard, celsius) {
  why <- compose(
    "it is at {celsius} degrees C after {hopeless_seconds} s of rest with no
     cooling, and `max_temperature` is {limit}",
    celsius = celsius,
    limit = guard$limit
  )
  stop(errorCondition(why, class = "bayesgpu::DeviceError"))
}

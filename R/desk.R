# A worker's side of R/crew.R.

new_desk <- function(worker) list2env(list(worker = worker))

perform <- function(desk, task, arguments) {
  do.call(get(task, mode = "function"), c(list(desk), arguments), quote = TRUE)
}

clear_desk <- function(desk) {
  release_shards(desk)
  rm(list = setdiff(names(desk), "worker"), envir = desk)
  NULL
}

# Answers an order from courier(). It always replies, as the master waits. A
# reply that names no `worker` declines the order.
serve <- function(order) {
  reply <- list(token = order$token)
  # A process with no desk has joined the cluster since the work began.
  if (
    identical(the$served, order$token) || is.null(order$worker %||% the$desk)
  ) {
    return(reply)
  }
  the$served <- order$token
  if (!is.null(order$worker)) {
    if (order$version != own_version()) {
      return(c(reply, absent = paste("it has version", own_version())))
    }
    if (!is.null(the$desk)) {
      clear_desk(the$desk)
    }
    the$desk <- new_desk(order$worker)
    reply$machine <- Sys.info()[["nodename"]]
  }
  keep <- function(restart) {
    function(condition) {
      reply$said <<- unique(c(reply$said, list(portable(condition))))
      invokeRestart(restart)
    }
  }
  outcome <- tryCatch(
    withCallingHandlers(
      list(value = perform(the$desk, order$task, order$arguments)),
      warning = keep("muffleWarning"),
      message = keep("muffleMessage")
    ),
    error = \(e) list(error = portable(e)),
    interrupt = function(e) {
      class <- condition_classes("cluster", "error")
      list(error = errorCondition("A worker was interrupted.", class = class))
    }
  )
  c(reply, outcome, list(worker = the$desk$worker))
}

# Without its call, which may hold the data.
portable <- function(condition) {
  fields <- list(message = conditionMessage(condition), call = NULL)
  structure(fields, class = class(condition))
}

worker_threads <- function(given, seat) {
  as.integer(given %||% max(default_threads() %/% (seat$count %||% 1), 1))
}

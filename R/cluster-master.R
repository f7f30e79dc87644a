# The workers of a cluster, or this process in their place: sending them tasks,
# and bringing back values and conditions. The parallel package carries both.
#
# A task is the name of a function of ours. Its first argument is the worker's
# state, an environment that lasts until the workers are released.

check_cluster <- function(cluster) {
  if (
    !is.null(cluster) && (!inherits(cluster, "cluster") || !length(cluster))
  ) {
    allowed <- "NULL, or a cluster as from `parallel::makeCluster()`"
    abort_argument("cluster", allowed, cluster)
  }
  cluster
}

new_workers <- function(cluster) {
  list2env(list(cluster = cluster, size = max(length(cluster), 1), trips = 0L))
}

# The numbers from 1 to `count` that fall to each worker.
share_out <- function(count, workers) {
  lapply(seq_len(workers$size), function(worker) {
    which((seq_len(count) - 1) %% workers$size + 1 == worker)
  })
}

# The first task, with its own `arguments` for each worker. Returns the values.
start_workers <- function(workers, task, arguments) {
  if (is.null(workers$cluster)) {
    workers$worker <- new_worker(1L)
    workers$local_ranks <- list(NULL)
    return(call_workers(workers, task, arguments[[1]]))
  }
  common <- list(version = own_version(), libraries = .libPaths(), task = task)
  replies <- round_trip(workers, function(token, numbers) {
    orders <- lapply(numbers, function(i) {
      c(common, list(token = token, worker = i, arguments = arguments[[i]]))
    })
    parallel::clusterApply(workers$cluster, orders, worker_entry)
  })
  machines <- vapply(replies, `[[`, "", "machine")
  workers$local_ranks <- lapply(seq_along(machines), function(i) {
    beside <- machines == machines[[i]]
    list(number = sum(beside[seq_len(i)]), count = sum(beside))
  })
  lapply(replies, `[[`, "value")
}

# A later task, the same for all. Returns the values in the workers' order.
call_workers <- function(workers, task, arguments) {
  if (is.null(workers$cluster)) {
    workers$trips <- workers$trips + 1L
    return(list(perform(workers$worker, task, arguments)))
  }
  replies <- round_trip(workers, function(token, numbers) {
    order <- list(token = token, task = task, arguments = arguments)
    parallel::clusterCall(workers$cluster, worker_entry, order)
  })
  lapply(replies, `[[`, "value")
}

release_workers <- function(workers) {
  if (!is.null(workers$worker) || isTRUE(workers$in_step)) {
    tryCatch(
      call_workers(workers, "clear_worker", list()),
      bayesgpu_cluster_error = \(e) NULL
    )
  }
}

own_version <- function() unname(getNamespaceVersion("bayesgpu"))

# It runs before a worker has loaded bayesgpu.
worker_entry <- function(order) {
  paths <- c(.libPaths(), order$libraries)
  own <- tryCatch(loadNamespace("bayesgpu", paths), error = conditionMessage)
  if (is.character(own)) {
    list(token = order$token, absent = own)
  } else {
    own$serve(order)
  }
}
environment(worker_entry) <- baseenv()

# A reply that is never collected stays in its socket, and is taken for the
# answer to the next call. The token shows that.
round_trip <- function(workers, send) {
  token <- the$token <- (the$token %||% floor(clock())) + 1
  workers$trips <- workers$trips + 1L
  workers$in_step <- FALSE
  pressed <- NULL
  wait_once <- function(interrupt) {
    if (is.null(pressed) && !is.null(findRestart("resume"))) {
      pressed <<- interrupt
      message(
        "Stopping when the workers answer. Interrupt again to leave them."
      )
      invokeRestart("resume")
    }
  }
  replies <- withCallingHandlers(
    collect_replies(workers, token, send),
    interrupt = wait_once
  )
  workers$in_step <- TRUE
  if (!is.null(pressed)) {
    signalCondition(pressed)
    invokeRestart("abort")
  }
  raise_conditions(replies)
  replies
}

# mirai may hand one worker two tasks, and another none. The first declines its
# second, and the order goes out again. Returns the replies in workers' order.
collect_replies <- function(workers, token, send) {
  replies <- vector("list", workers$size)
  for (round in seq_len(max_resends)) {
    fresh <- tryCatch(
      send(token, which(lengths(replies) == 0)),
      error = \(e) abort_lost_worker(first_line(e))
    )
    for (reply in fresh) {
      check_reply(reply, token)
      replies[reply$worker] <- list(reply)
    }
    if (all(lengths(replies) > 0)) {
      return(replies)
    }
  }
  abort_lost_worker("it takes no more tasks")
}

max_resends <- 50

abort_lost_worker <- function(why) {
  abort(
    "cluster",
    "A worker of the cluster has died, or cannot be reached: {why}.",
    "If you did not stop it, it may have run out of memory. Start a new cluster
     and repeat the call, which resumes if it has a `checkpoint`.",
    "After a fit, give its shards on the new cluster as `data` or `newdata`.",
    why = why
  )
}

check_reply <- function(reply, token) {
  if (inherits(reply, "errorValue")) {
    abort_lost_worker(paste("mirai's error", as.character(reply)[[1]]))
  }
  if (!is.list(reply) || !identical(reply$token, token)) {
    abort(
      "cluster",
      "The cluster still holds answers to an earlier call, which was
       interrupted or lost a worker.",
      "Stop it, and start a new one."
    )
  }
  if (!is.null(reply$absent)) {
    abort(
      "cluster",
      "A worker cannot use bayesgpu {own_version()}: {why}.",
      "Install that version on every machine of the cluster.",
      why = reply$absent
    )
  }
}

# What several workers say is said once.
raise_conditions <- function(replies) {
  said <- do.call(c, lapply(replies, `[[`, "said"))
  for (condition in unique(said)) {
    if (inherits(condition, "warning")) {
      warning(condition)
    } else {
      message(condition)
    }
  }
  for (reply in replies) {
    if (!is.null(reply$error)) stop(reply$error)
  }
}

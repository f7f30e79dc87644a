# Tests leave the user's cache alone, in this process and in those it starts.
withr::local_options(bayesgpu.cache = FALSE, .local_envir = teardown_env())
withr::local_envvar(
  R_USER_CACHE_DIR = withr::local_tempdir(.local_envir = teardown_env()),
  .local_envir = teardown_env()
)

withr::local_options(steinmc.threads = 2, cli.progress_show_after = Inf, .local_envir = teardown_env())

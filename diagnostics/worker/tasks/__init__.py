"""One file per request that a worker can take, each with `run(request, channel)`."""

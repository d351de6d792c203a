# What each campaign measures, unless the config says otherwise.

# rabbit_boost is the study's baseline.
study: &study
  arms: [original, rabbit_boost, candidate, rabbit, sweep]
  # GraphBrew has neither sweep nor Rabbit alone: its 8:csr also sorts and relabels first.
  graphbrew_arms: [original, rabbit_boost, candidate]
  kernels: [pr, pr_spmv, bfs, cc, cc_sv, bc, sssp]
  reuses: [1, 2]
  starts: [shuffled]
  budget: 60

fresh:
  <<: *study
  budget: 30

standins:
  <<: *study
  reuses: [1, 2, 10, 100]
  budget: 30

demo:
  <<: *study
  budget: 8
  time_limit: 50

own:
  <<: *study
  reuses: [1, 2, 10, 100]
  starts: [given, shuffled]
  budget: 20

# The adviser's choices, beside the adviser and the frozen rule choosing among them.
advice: &advice
  <<: *study
  arms: [original, dbg, sweep, candidate, rabbit, auto, rule]
  graphbrew_arms: [original, dbg, candidate, rabbit]
  reuses: [1, 2, 10, 100]
  starts: [given, shuffled]
  budget: 10

# What the adviser's model is fitted to.
training:
  <<: *advice
  arms: [original, dbg, sweep, candidate, rabbit]

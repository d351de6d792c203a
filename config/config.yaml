# The defaults. Override them with `--config KEY=VALUE ...` or `--configfile FILE`.
# Relative paths start from the working directory. Lists may be written with commas.

# What to measure. Where null stands, config/campaigns.yaml has each campaign's own.
graphs: null        # only these, and even if they are measured already
own_graphs: {}      # NAME: FILE, or NAME: {path: FILE, campaign: own, ...} with any of the options of `load`:
                    # ids, member, columns, header, format, directed, bipartite
arms: null          # a list of orders, or NAME: ORDER; `original` is always among them
extra_arms: {}      # added to those: NAME: ORDER, such as rcm, "mine.py:order" or "13:maps/{graph}.lo";
                    # a stored mapping may be NAME: {order: ORDER, seconds: S or {GRAPH: S}};
                    # a function may be NAME: {order: ORDER, parameters: {KEY: VALUE or [VALUES]}};
                    # a program is NAME: {command: [PROGRAM, "{input}", "{output}"], format: el,
                    # seconds_pattern: REGEX, timeout: S, parameters: ...}
baseline: original  # the arm that speedups are taken over; a change measures nothing again
kernels: null
reuses: null        # kernel runs for each mapping
starts: null        # the order that a graph is in beforehand: given, shuffled or both
catalogue: null     # a file to use instead of config/graphs.csv
generated: null     # a file to use instead of config/generated.yaml

# Where graphs come from, and where results go
mirror: null        # a directory with NAME.* in any readable format, at any depth
offline: false      # open no connection
results: results

# How to measure. After a change here, earlier records are kept as another setup.
engine: reorderlab  # or graphbrew; with both (reorderlab,graphbrew), their draws alternate
graphbrew: null     # the directory of your GraphBrew build
threads: null       # a list is a sweep; null is 2, or 1 if only one core may be used
precision: 0.04     # draw until the 95% interval is within this share of the estimate,
budget: null        # or a graph has had this many seconds
draws: 3            # at least this many fresh processes for a graph, each with new mappings
trials: 5           # at least this many runs of each kernel in a draw
max_trials: 25      # the cap for very short kernels
seed: 0             # of the shuffle and the sources
llc: null           # the last-level cache for the rule, such as 22MiB; null detects it
simulated_cache: 256KiB  # for the miss rate, which no machine changes

# Limits for one graph
memory: null        # such as 250GiB; null is 90% of what this process may use
timeout: null       # seconds for reading a graph, or for a draw; null is ten times the plan, and half an hour at least

# A limit for one timing job, which measures a batch of graphs. A change measures nothing again.
time_limit: null    # seconds; draws beyond `draws` are taken only if they fit. null is none, but for the demo

# For plan, status, usage, fetch, decide and publish
campaign: null      # a target's name; null is that of `graphs`, or own if there are own_graphs, or study
force: false        # publish drops the snapshot's records that the new rows repeat on the same CPU

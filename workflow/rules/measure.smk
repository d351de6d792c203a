# From stored graphs to records. `setup` is the key of the code, machine and settings.
BATCHES = f"{OUTPUTS}/batches/{{setup}}"


rule warm_up:
    """Compile every kernel and ordering of a setup, before anything is timed."""
    output:
        setups=f"{BATCHES}/setups.json",
    log:
        f"{OUTPUTS}/logs/warm_up/{{setup}}.log",
    conda:
        ENVIRONMENT
    resources:
        machine=1,
    params:
        command=build_command,
    shell:
        "{params.command} warm {wildcards.campaign} {output.setups:q} 2>&1 | tee {log:q}"


rule measure:
    """Time every arm and kernel on a batch of graphs, with no other job running."""
    input:
        features=project.list_feature_inputs,
        setups=f"{BATCHES}/setups.json",
    output:
        draws=f"{BATCHES}/{{batch}}.json",
    log:
        f"{OUTPUTS}/logs/measure/{{setup}}-{{batch}}.log",
    conda:
        ENVIRONMENT
    threads: project.config.thread_counts[0]
    resources:
        machine=MACHINE,
        # SLURM's request. Unlike `threads`, it is not capped by `--cores`.
        cpus_per_task=max(project.config.thread_counts),
        mem_mb=project.request_memory("measure"),
        runtime=project.request_runtime("measure"),
    params:
        command=build_command,
    shell:
        "exec {params.command} measure {wildcards.campaign} {output.draws:q}"
        " &> >(tee {log:q} >&2)"


rule record:
    """Add a batch's draws to one graph's records, or record why the graph has none."""
    input:
        draws=project.list_batch_inputs,
    output:
        record=update(f"{OUTPUTS}/records/{{graph}}.json"),
    log:
        f"{OUTPUTS}/logs/record/{{graph}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        machine=1,
    params:
        command=build_command,
    shell:
        "{params.command} record {wildcards.campaign} {wildcards.graph} {input:q} 2>&1"
        " | tee {log:q}"

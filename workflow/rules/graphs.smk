# From a graph's source to its features. A stage that fails writes the failure as its output, so
# the other graphs continue. With `exec`, a job can detect that Snakemake has died.


rule download:
    """Download one graph, on the machine that runs the workflow, and list the file's hash."""
    output:
        source=f"{INPUTS}/sources/{{graph}}.json",
    log:
        f"{INPUTS}/logs/download/{{graph}}.log",
    wildcard_constraints:
        campaign=INPUT_NAMES,
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        machine=1,
    params:
        command=build_command,
    shell:
        "exec {params.command} download {wildcards.campaign} {wildcards.graph}"
        " &> >(tee {log:q} >&2)"


rule prepare:
    """Read, validate, shuffle and store one graph."""
    input:
        source=project.list_source_inputs,
    output:
        graph=f"{INPUTS}/graphs/{{graph}}.csr",
    log:
        f"{INPUTS}/logs/prepare/{{graph}}.log",
    wildcard_constraints:
        campaign=INPUT_NAMES,
    priority: -1
    conda:
        ENVIRONMENT
    threads: project.config.prepare_threads
    resources:
        machine=1,
        mem_mb=project.request_memory("prepare"),
        runtime=project.request_runtime("prepare"),
    params:
        command=build_command,
    shell:
        "exec {params.command} prepare {wildcards.campaign} {wildcards.graph}"
        " &> >(tee {log:q} >&2)"


rule features:
    """Sample one graph's features, and apply the frozen rule."""
    input:
        graph=project.get_stored_graph_input,
    output:
        features=f"{INPUTS}/features/{{graph}}.json",
    log:
        f"{INPUTS}/logs/features/{{graph}}.log",
    wildcard_constraints:
        campaign=INPUT_NAMES,
    conda:
        ENVIRONMENT
    resources:
        machine=1,
        mem_mb=project.request_memory("prepare"),
        runtime=project.request_runtime("prepare"),
    params:
        command=build_command,
        code=lambda wildcards: hash_modules("selector.features"),
    shell:
        "exec {params.command} features {wildcards.campaign} {wildcards.graph}"
        " &> >(tee {log:q} >&2)"

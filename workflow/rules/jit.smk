rule jit_cost:
    """Time each level of the JIT's cache, and generic against specialised kernels."""
    output:
        costs=report(f"{RESULTS}/jit/cost.json", category="JIT"),
    log:
        f"{RESULTS}/logs/jit_cost.log",
    conda:
        ENVIRONMENT
    resources:
        machine=MACHINE,
    params:
        command=REORDERLAB,
        code=lambda wildcards: hash_modules("measure.cache_latency"),
    shell:
        "{params.command} jit cost {output.costs:q} 2>&1 | tee {log:q}"


rule jit:
    """Measure and plot what the JIT costs and gains."""
    input:
        costs=rules.jit_cost.output.costs,
    output:
        png=report(f"{RESULTS}/jit/cost.png", category="JIT"),
        pdf=f"{RESULTS}/jit/cost.pdf",
    log:
        f"{RESULTS}/logs/jit.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        machine=1,
    params:
        command=REORDERLAB,
        code=lambda wildcards: hash_modules("figures.cache_latency"),
    shell:
        "{params.command} jit plot {input.costs:q} {output:q} 2>&1 | tee {log:q}"
